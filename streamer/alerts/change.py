"""Change alerts: the hypothesis has become true, however long the stream was healthy before."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from streamer.alerts.kernels import detector, noise
from streamer.alerts.kernels.family import Caution, Family, Fields
from streamer.alerts.kernels.rows import Rows
from streamer.alerts.rule import FIRING, INACTIVE, Records, Transitions
from streamer.alerts.timeline import Timeline
from streamer.alerts.watch import Watch
from streamer.arrays import Floats, Ints
from streamer.inference.statistics import Statistics

_CAUTION = Caution(
    count_margin=1.2,
    birth_steps=45.0,
    drift_steps=90.0,
    doubt_steps=1500.0,
    skew_observations=0.0,
    outlier_weight=0.0,
    centre_retention=0.0,
)


@dataclass(frozen=True)
class Change:
    watch: Watch
    steps_per_false_alarm: float
    dispersion: float | None
    """None to learn it."""

    @cached_property
    def state_dtype(self) -> np.dtype[Any]:
        return np.dtype([*noise.FIELDS, *self.family.noise_fields(), *self._evidence_fields], align=True)

    @property
    def bar(self) -> float:
        """The odds at which a side fires. Two sides share the promise."""
        return float(self.steps_per_false_alarm * len(self.watch.directions))

    def advance(self, state: Records, timeline: Timeline) -> Transitions:
        found = np.empty(0, detector.TRANSITION)
        if not timeline.is_blind:
            advance = detector.advance_clocked if timeline.ageing.is_clocked else detector.advance
            # Pages that are never written take no memory.
            found = np.empty(detector.MOST_TRANSITIONS_PER_ROW * len(timeline.slot) + 1, detector.TRANSITION)
            found = found[: advance(self.family, self._settings, state, Rows.of(timeline), found)].copy()
        kind = type(timeline.news)
        statistics = timeline.ageing.in_model_units(kind(*found["row"].T[: len(fields(kind))].copy()))
        return Transitions(found["slot"], found["step"], found["fires"], found["onset"], statistics)

    def reset(self, state: Records) -> None:
        for name, *_ in self._evidence_fields:
            state[name] = 0

    def phases(self, state: Records) -> Ints:
        return np.where(state["firing"], FIRING, INACTIVE)

    def gist(self, state: Records) -> Floats:
        """The odds of a change, which stand at the bar while the alert fires, and are never shown below 1."""
        odds = (state["odds"] @ np.array(detector.SHARES)).max(axis=1)
        return np.where(state["firing"], self.bar, np.maximum(odds, 1.0))

    def log_evidence(self, gist: Floats, statistics: Statistics) -> Floats:
        return np.log(gist)

    @cached_property
    def family(self) -> Family:
        return self.watch.family(_CAUTION)

    @property
    def _evidence_fields(self) -> Fields:
        sides = len(self.watch.directions)
        return [*self.family.onset_fields(sides), *detector.evidence_fields(sides)]

    @cached_property
    def _settings(self) -> detector.Settings:
        limits, directions = self.watch.limits, self.watch.directions
        return detector.Settings(
            scope=self.watch.scope,
            sides=len(directions),
            limits=(limits[0], limits[-1]),
            directions=(directions[0], directions[-1]),
            bar=self.bar,
            dispersion=float(self.dispersion or 0),
        )
