"""Threshold alerts: the posterior probability is high, and the data rather than the prior made it so."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from streamer.alerts import phases
from streamer.alerts.dispersion import Dispersion
from streamer.alerts.phases import BETWEEN, BREACHED, CLEAR, Signals
from streamer.alerts.rule import Records, Transitions
from streamer.alerts.timeline import Timeline
from streamer.arrays import Bools, Floats, Ints
from streamer.inference.hypothesis import Hypothesis
from streamer.inference.model import Model
from streamer.inference.statistics import Statistics

_PARTS = 8
"""How many ways to split a silence in which the signal changes."""


@dataclass(frozen=True)
class Threshold:
    model: Model[Any]
    hypothesis: Hypothesis
    probability: float
    resolve_below: float
    guard: bool
    hold_steps: int
    dispersion: Dispersion

    @cached_property
    def state_dtype(self) -> np.dtype[Any]:
        return np.dtype([*self.dispersion.fields, *phases.FIELDS], align=True)

    def advance(self, state: Records, timeline: Timeline) -> Transitions:
        weigh = self._weigh_every_step if timeline.ageing.is_clocked else self._weigh_steps_with_data
        signals = weigh(timeline, self.dispersion.along(state, timeline))
        slot, step, fires, since = phases.advance(state, signals, timeline.start, timeline.end, self.hold_steps)
        rows = timeline.rows_at(slot, step)
        # Without a clock the signal dates from the last data, and so should the figures.
        statistics = timeline.at(rows, step if timeline.ageing.is_clocked else timeline.step[rows])
        return Transitions(slot, step, fires, since, statistics)

    def reset(self, state: Records) -> None:
        for name, _ in phases.FIELDS:
            state[name] = 0

    def phases(self, state: Records) -> Ints:
        return phases.phases(state)

    def gist(self, state: Records) -> Floats:
        return self.dispersion.latest(state).copy()

    def log_evidence(self, gist: Floats, statistics: Statistics) -> Floats:
        return self.hypothesis.log_evidence(self.model, self.dispersion.discounted(statistics, gist))

    def signal(self, noises: Floats, statistics: Statistics, at_upper: Statistics | None = None) -> Ints:
        """`noises` are the dispersion's. An improper posterior's NaN fails both comparisons, and decides nothing."""
        probability = self.hypothesis.probability(self.model, statistics, at_upper)
        signal = np.where(probability <= self.resolve_below, CLEAR, BETWEEN)
        likely = np.flatnonzero(probability >= self.probability)
        if self.guard and len(likely):
            discounted = self.dispersion.discounted(statistics[likely], noises[likely])
            other = None if at_upper is None else self.dispersion.discounted(at_upper[likely], noises[likely])
            evidence = self.hypothesis.log_evidence(self.model, discounted, other)
            likely = likely[evidence >= -math.log1p(-self.probability)]
        signal[likely] = BREACHED
        return signal

    def _weigh_steps_with_data(self, timeline: Timeline, noises: Floats) -> Signals:
        rows = np.flatnonzero((timeline.step >= timeline.start) & timeline.news.has_evidence)
        return Signals(timeline.slot[rows], timeline.step[rows], self.signal(noises[rows], timeline.totals[rows]))

    def _weigh_every_step(self, timeline: Timeline, noises: Floats) -> Signals:
        """Silence only pushes a rate down, so the two ends of a silence bound every step within it.

        A stretch whose bounds agree has one signal throughout; any other is split, down to single steps.
        """
        first = np.maximum(timeline.step + ~timeline.totals.has_evidence, timeline.start)
        rows = np.flatnonzero((first <= timeline.last_step) & (not timeline.is_blind))
        first, last = first[rows], timeline.last_step[rows]
        found = [(rows[:0], first[:0], first[:0])]
        while len(rows):
            signal, is_settled = self._bound(timeline, noises[rows], rows, first, last)
            found.append((rows[is_settled], first[is_settled], signal[is_settled]))
            rows, first, last = _split(rows[~is_settled], first[~is_settled], last[~is_settled])
        rows, step, signal = map(np.concatenate, zip(*found, strict=True))
        order = np.lexsort((step, rows))
        return Signals(timeline.slot[rows[order]], step[order], signal[order])

    def _bound(self, timeline: Timeline, noises: Floats, rows: Ints, first: Ints, last: Ints) -> tuple[Ints, Bools]:
        is_long = last > first
        signal, is_settled = np.empty(len(rows), np.int64), ~is_long
        signal[~is_long] = self.signal(noises[~is_long], timeline.at(rows[~is_long], first[~is_long]))
        early, late = timeline.at(rows[is_long], first[is_long]), timeline.at(rows[is_long], last[is_long])
        signal[is_long] = self.signal(noises[is_long], early, late)
        is_settled[is_long] = signal[is_long] == self.signal(noises[is_long], late, early)
        return signal, is_settled


def _split(rows: Ints, first: Ints, last: Ints) -> tuple[Ints, Ints, Ints]:
    bounds = first[:, None] + (last - first + 1)[:, None] * np.arange(_PARTS + 1) // _PARTS
    is_filled = np.diff(bounds) > 0
    return rows[np.nonzero(is_filled)[0]], bounds[:, :-1][is_filled], bounds[:, 1:][is_filled] - 1
