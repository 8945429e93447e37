"""About how soon a rule catches a breach in textbook data, found by following the data's expected path."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv, logsumexp, ndtri

from streamer.alerts.change import Change
from streamer.alerts.dispersion import Given
from streamer.alerts.kernels.detector import SHARES
from streamer.alerts.kernels.family import Step
from streamer.alerts.phases import BREACHED
from streamer.alerts.rule import Rule
from streamer.alerts.threshold import Threshold
from streamer.alerts.timeline import Ageing
from streamer.alerts.watch import Watch
from streamer.arrays import Bools, Floats
from streamer.inference.statistics import Counts, Moments, Statistics

FACTORS = (2, 5)
_STEPS = np.unique(np.geomspace(1, 1e10, 400).round())
_QUANTILES = (np.arange(25) + 0.5) / 25
_SETTLED = 1e9
"""An age at which no allowance is left for youth."""


class Breach(NamedTuple):
    """In the quantity's units."""

    factor: int | None
    """How many times the limit; None where that has no meaning."""
    value: float
    before: float
    side: int


@dataclass(frozen=True)
class Forecast:
    rule: Rule
    watch: Watch
    half_life_steps: float | None

    @property
    def sd(self) -> float:
        """Assumed of the values behind a mean, or of the logarithms behind a median."""
        hypothesis = self.watch.hypothesis
        size = max(abs(hypothesis.lower), abs(hypothesis.upper)) if hypothesis.quantity == "mean" else 1.0
        return self.watch.known_sd or size or 1.0

    def breaches(self) -> list[Breach]:
        hypothesis, directions = self.watch.hypothesis, self.watch.directions
        middle = (hypothesis.lower + hypothesis.upper) / 2
        if hypothesis.form == "between":
            return [Breach(None, middle, self._beyond(hypothesis.lower, -1, 2), 0)]
        breaches = []
        for side, direction in enumerate(directions):
            limit = hypothesis.upper if direction > 0 else hypothesis.lower
            before = middle if len(directions) == 2 else self._beyond(limit, -direction, 2)
            breaches += [
                Breach(factor if limit else None, self._beyond(limit, direction, factor), before, side)
                for factor in FACTORS
            ]
        return breaches

    def steps_to_fire(self, breach: Breach, weight: float) -> float:
        """`weight` is the mean trials, exposure or values a step. Infinite if the alert would not fire."""
        comes_in_events = self.watch.hypothesis.quantity != "rate"
        filled = -math.expm1(-weight) if comes_in_events else 1.0
        if isinstance(self.rule, Change):
            return _first(self._change_fires(self.rule, breach, weight / filled)) / filled
        assert isinstance(self.rule, Threshold)
        return _first(self._threshold_fires(self.rule, breach, weight, filled)) + self.rule.hold_steps

    def _beyond(self, limit: float, direction: int, factor: int) -> float:
        """A proportion over a half is scaled by its complement: 99% is breached twofold at 98%."""
        if self.watch.is_proportion:
            scaled = limit * factor**direction if limit <= 0.5 else 1 - (1 - limit) / factor**direction
            return float(min(max(scaled, 0.0), 1.0))
        if limit == 0:
            return direction * (factor - 1) * self.sd
        return float(limit * factor ** (direction if limit > 0 else -direction))

    def _change_fires(self, rule: Change, breach: Breach, weight: float) -> Bools:
        """After each number of steps with data, the odds are a geometric series on top of those from before."""
        before, after = (self._drifts(rule, breach.side, value, weight) for value in (breach.before, breach.value))
        with np.errstate(all="ignore"):
            carried = np.minimum(1 / np.expm1(np.abs(before)), rule.bar / 10)
            series = np.expm1(-np.abs(after) * _STEPS[:, None]) / np.expm1(-np.abs(after))
            log_odds = np.where(after > 0, after * _STEPS[:, None] + np.log(carried + series), -np.inf)
            return np.asarray(logsumexp(log_odds, b=SHARES, axis=1) >= math.log(rule.bar))

    def _drifts(self, rule: Change, side: int, value: float, weight: float) -> Floats:
        """Each alternative's mean log evidence in a step."""
        dispersion, limit = rule.dispersion or 1.0, self.watch.limits[side]
        variance = 2 * self.watch.in_data_units(value) ** 2 if self.watch.is_spread else self.sd**2
        # The noise of a spread is still the one that was learned before the breach.
        learned = 2 * self.watch.in_data_units(self.watch.hypothesis.lower) ** 2 if self.watch.is_spread else variance
        stream = {"variance": learned, "observations": _SETTLED}
        steps = [Step(weight, weight * level, variance * (weight - 1)) for level in self._levels(value, weight)]
        ratios = [
            [rule.family.log_ratio(stream, step, limit, side, alternative, dispersion) for step in steps]
            for alternative in range(len(SHARES))
        ]
        return np.asarray(np.mean(ratios, axis=1))

    def _levels(self, value: float, weight: float) -> list[float]:
        """Equally likely levels of a step. The evidence of counts is linear, so their mean will do."""
        level = self.watch.in_data_units(value)
        if self.watch.is_counted:
            return [level]
        if self.watch.is_spread:
            levels = level * gammaincinv(weight / 2, _QUANTILES) / (weight / 2)
        else:
            levels = level + self.sd / math.sqrt(weight) * ndtri(_QUANTILES)
        return list(map(float, levels - self.watch.origin))

    def _threshold_fires(self, rule: Threshold, breach: Breach, weight: float, filled: float) -> Bools:
        """A stream that forgets has a full memory from before the breach. One that does not is born in it."""
        ageing, steps = Ageing(self.half_life_steps, self.watch.steps_per_exposure), _STEPS.astype(np.int64)
        statistics = self._expected(breach.value, weight * ageing.exposure(steps))
        if self.half_life_steps:
            remembered = ageing.exposure(steps[-1:]) * ageing.decay(steps)
            statistics = statistics.merge(self._expected(breach.before, weight * remembered))
        ages = (_STEPS + (_SETTLED if self.half_life_steps else 0)).tolist()
        dispersions = np.array([rule.dispersion.of_steady_stream(age * filled, age * weight) for age in ages])
        given = replace(rule, dispersion=Given(self.watch, 1.0))
        return np.asarray(given.signal(dispersions, ageing.in_model_units(statistics)) == BREACHED)

    def _expected(self, value: float, weights: Floats) -> Statistics:
        level = self.watch.in_data_units(value)
        if self.watch.is_counted:
            return Counts(weights * level, weights)
        mean, variance = (self.watch.known_mean or 0.0, level) if self.watch.is_spread else (level, self.sd**2)
        return Moments(weights, np.full(len(weights), mean), weights * variance)


def _first(fires: Bools) -> float:
    return float(_STEPS[fires].min(initial=math.inf))
