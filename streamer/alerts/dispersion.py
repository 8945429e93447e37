"""How a threshold alert's guard discounts data that vary more than the textbook says."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from streamer.alerts.kernels import noise, survey
from streamer.alerts.kernels.family import Caution, Family, Fields
from streamer.alerts.kernels.rows import Rows
from streamer.alerts.rule import Records
from streamer.alerts.timeline import Ageing, Timeline
from streamer.alerts.watch import Watch
from streamer.arrays import Floats
from streamer.inference.statistics import Moments, Statistics

# A guard has a far lower bar than a change alert, and may err only once in a stream's life, so it allows for more.
# The posterior's variance is about the mean of all its data, so a spread's noise is measured about a slow mean too.
_CAUTION = Caution(
    count_margin=2.0,
    birth_steps=90.0,
    drift_steps=135.0,
    doubt_steps=6000.0,
    skew_observations=350.0,
    outlier_weight=4.0,
    centre_retention=0.999,
)
_HALF_LIVES_REMEMBERED = 4


class Dispersion(Protocol):
    @property
    def fields(self) -> Fields: ...

    def along(self, state: Records, timeline: Timeline) -> Floats:
        """Learns from the timeline. Returns the noise for each row, which stands as long as the row does."""

    def latest(self, state: Records) -> Floats:
        """The noise of each stream."""

    def discounted(self, statistics: Statistics, noises: Floats) -> Statistics: ...

    def of_steady_stream(self, steps: float, observations: float) -> float:
        """The dispersion that it assumes after that many textbook data."""


@dataclass(frozen=True)
class Given:
    watch: Watch
    dispersion: float

    @property
    def fields(self) -> Fields:
        return []

    def along(self, state: Records, timeline: Timeline) -> Floats:
        return np.full(len(timeline.slot), self.dispersion)

    def latest(self, state: Records) -> Floats:
        return np.full(len(state), self.dispersion)

    def discounted(self, statistics: Statistics, noises: Floats) -> Statistics:
        return _discounted(self.watch, statistics, noises)

    def of_steady_stream(self, steps: float, observations: float) -> float:
        return self.dispersion


@dataclass(frozen=True)
class Learned:
    watch: Watch

    @property
    def fields(self) -> Fields:
        return [*noise.FIELDS, *self._family.noise_fields(), *survey.FIELDS]

    def along(self, state: Records, timeline: Timeline) -> Floats:
        if timeline.is_blind:
            return self.latest(state[timeline.slot])
        noises = np.empty(len(timeline.slot))
        learn = survey.survey_clocked if timeline.ageing.is_clocked else survey.survey
        learn(self._family, self._scope(timeline.ageing), state, Rows.of(timeline), noises)
        return noises

    def latest(self, state: Records) -> Floats:
        return np.asarray(state["noise"])

    def discounted(self, statistics: Statistics, noises: Floats) -> Statistics:
        with np.errstate(all="ignore"):
            dispersion = self._dispersion(statistics, noises)
        return _discounted(self.watch, statistics, np.fmin(np.fmax(dispersion, 1.0), 1e100))

    def of_steady_stream(self, steps: float, observations: float) -> float:
        stream = {"steps": steps, "eventful_steps": steps, "observations": observations}
        return self._family.assumed_dispersion(stream, 0.0)

    def _dispersion(self, statistics: Statistics, noises: Floats) -> Floats:
        """A measurement's noise is a variance, to be set against the one that the guard will assume."""
        if not isinstance(statistics, Moments):
            return noises
        variance = statistics.squares / statistics.weight
        if self.watch.known_sd is not None:
            return np.fmax(noises, variance) / self.watch.known_sd**2
        if not self.watch.is_spread:
            return noises / variance
        if self.watch.known_mean is not None:
            variance = variance + (statistics.mean - self.watch.known_mean) ** 2
        return noises / (2 * variance**2)

    def _scope(self, ageing: Ageing) -> noise.Scope:
        """Drift that is slower than the memory adds no noise to what is remembered."""
        longest = _HALF_LIVES_REMEMBERED * (ageing.half_life_steps or np.inf)
        scales = 1 + sum(noise.block_length(scale) <= longest for scale in range(1, noise.SCALES))
        return self.watch.scope._replace(scales=scales)

    @cached_property
    def _family(self) -> Family:
        return self.watch.family(_CAUTION)


def _discounted(watch: Watch, statistics: Statistics, dispersion: Floats) -> Statistics:
    """A mean whose variance is unknown keeps its degrees of freedom, or a gross breach would wait for more of them."""
    if isinstance(statistics, Moments) and not watch.is_spread and watch.known_sd is None:
        return Moments(statistics.weight, statistics.mean, np.minimum(statistics.squares * dispersion, 1e300))
    return statistics.scaled(1 / dispersion)
