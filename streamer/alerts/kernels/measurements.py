"""Measurements, weighed by bets that are fair for any distribution with that mean and variance.

For x with mean 0 or less and variance v, the factor (1 + x + x²/2)/(1 + v/2) has mean 1 or less (Catoni's bound).
"""

import math
from typing import NamedTuple

import numpy as np

from streamer.alerts.kernels.family import ONSETS, Caution, Fields, Row, Step, Stream
from streamer.alerts.kernels.noise import LAST, SCALES, THIS
from streamer.jit import compiled, method

_EFFECTS = (0.01, 0.03, 0.1, 0.25, 0.6, 1.5, 4.0, 12.0)
"""The alternatives, in standard deviations beyond the limit."""
_MOST_GAIN = 200.0
"""The most that one bet multiplies the odds by, so that it takes several outliers in a row to fire."""
_OBSERVATIONS_PER_BET = 3.0
_SLACK_EFFECTS = (0.0, 0.25, 1.0)
_MEMORY_STEPS = 4096
_MOST_SURPRISE = 1024.0
"""The cap on a step's variance, in variances. It is wide because rare values carry the mean of skewed data."""
_TAME_SDS = 6.0
_YOUTH_STEPS = 14.0
_MOST_YOUTH = 80.0
"""About what the first steps of values that are correlated at 0.9 need."""
_LARGE_STEP = 25.0


class Measuring(NamedTuple):
    """Watches the mean of the values, or for a spread the mean of their squared deviations."""

    origin: float
    """Levels are measured from here, so that sums keep their digits."""
    directions: tuple[int, int]
    known_variance: float
    """Or 0."""
    is_spread: bool
    known_mean: float
    """Or NaN."""
    caution: Caution

    def noise_fields(self) -> Fields:
        names = ("observations", "variance", "centre", "centre_weight")
        return [*((name, np.float64) for name in names), ("block_squares", np.float64, (SCALES, 2))]

    def onset_fields(self, sides: int) -> Fields:
        return [(name, np.float64, (sides, ONSETS)) for name in ("since_mean", "since_squares")]

    @method
    def read(self, stream: Stream, row: Row) -> Step:
        weight, mean, squares = row
        if not self.is_spread:
            return Step(weight, weight * (mean - self.origin), squares)
        if math.isnan(self.known_mean):
            if stream["centre_weight"] == 0 and weight <= 1:
                stream["centre"], stream["centre_weight"] = mean, weight
                return Step(0.0, 0.0, 0.0)
            squares += _squares_between(weight, stream["centre_weight"], mean - stream["centre"])
            stream["centre_weight"] = stream["centre_weight"] * self.caution.centre_retention + weight
            stream["centre"] += (mean - stream["centre"]) * weight / stream["centre_weight"]
        else:
            squares += weight * (mean - self.known_mean) ** 2
        # Fourth moments are not kept. Those of a normal stand in, and the dispersion learns the rest.
        variance = min(squares / weight, 1e140)
        return Step(weight, weight * (variance - self.origin), 2 * (weight - 1) * variance * variance)

    @method
    def learn(self, stream: Stream, step: Step) -> None:
        last_weight, variance = stream["block_weight"][0, LAST], stream["variance"]
        gap = step.total / step.weight - stream["block_total"][0, LAST] / last_weight if last_weight else 0.0
        squares = step.squares + _squares_between(step.weight, last_weight, gap)
        for scale in range(SCALES):
            stream["block_squares"][scale, THIS] += squares
        lesson = squares / (step.weight if last_weight else max(step.weight - 1, 1.0))
        if variance > 0 and gap * (self.directions[0] + self.directions[1]) <= 0:
            lesson += self.caution.outlier_weight * max(lesson - variance * (1 + 4 / math.sqrt(step.weight)), 0.0)
        # The first few fourth powers are too erratic to cap the next.
        if variance > 0 and not (self.is_spread and stream["steps"] < _YOUTH_STEPS):
            lesson = min(lesson, _MOST_SURPRISE * variance)
        stream["observations"] += step.weight
        stream["variance"] += max(step.weight / stream["observations"], 1 / _MEMORY_STEPS) * (lesson - variance)

    @method
    def pair_variance(self, stream: Stream, scale: int, weight: float, total: float) -> float:
        squares = stream["block_squares"]
        variance: float = (squares[scale, THIS] + squares[scale, LAST]) / weight
        squares[scale, LAST], squares[scale, THIS] = squares[scale, THIS], 0.0
        return variance

    @method
    def assumed_dispersion(self, stream: Stream, surplus: float) -> float:
        age, observations = float(stream["steps"]) + 1, float(stream["observations"]) + 1
        # A large step measures its own noise well, so any drift beyond that noise shows within a step or two.
        size = observations / max(age - 1, 1.0) / _LARGE_STEP
        drift = self.caution.drift_steps / (age + (age - 1) * size * size)
        youth = _YOUTH_STEPS / age + drift * drift * drift + self.caution.skew_observations / observations
        return 1 + min(youth, _MOST_YOUTH) + surplus * (2 + min(surplus, 1.0) * self.caution.doubt_steps / age)

    @method
    def unit_variance(self, stream: Stream) -> float:
        return max(float(stream["variance"]), self.known_variance)

    @method
    def log_ratio(
        self, stream: Stream, step: Step, limit: float, side: int, alternative: int, dispersion: float
    ) -> float:
        lead = self.directions[side] * (step.total / step.weight - limit)
        variance = self.variance_for(stream, lead)
        bets = 1.0
        if not self.is_spread:
            bets = max(step.weight / (_OBSERVATIONS_PER_BET * dispersion), 1.0)
            if lead > 0:
                # A mean that one outlier has raised comes with a spread that gives it away.
                variance = max(variance, step.squares / step.weight)
        stake = _EFFECTS[alternative] * step.weight / bets
        return bets * _log_bet(stake * lead / math.sqrt(variance * dispersion), stake * _EFFECTS[alternative])

    @method
    def variance_for(self, stream: Stream, lead: float) -> float:
        """Counts one value at the limit among those seen, so that equal values are not infinite evidence."""
        unseen = 0.0 if self.known_variance > 0 else lead * lead / max(float(stream["observations"]), 1e-3)
        return max(self.unit_variance(stream), unseen, 1e-300)

    @method
    def tamed(self, stream: Stream, step: Step, limit: float, dispersion: float) -> Step:
        lead, own_sd = step.total / step.weight - limit, math.sqrt(step.squares / step.weight)
        sd = math.sqrt(self.unit_variance(stream) * dispersion) if self.unit_variance(stream) > 0 else abs(lead)
        if own_sd > _TAME_SDS * sd:
            lead *= sd / own_sd
        return Step(step.weight, step.weight * (limit + min(max(lead, -_TAME_SDS * sd), _TAME_SDS * sd)), 0.0)

    @method
    def slack(self, stream: Stream, limit: float, direction: int, onset: int) -> float:
        return _SLACK_EFFECTS[onset] * math.sqrt(self.unit_variance(stream))

    @method
    def evidence(self, stream: Stream, weight: float, total: float, level: float, dispersion: float) -> float:
        lead = total / weight - level
        return weight * math.log1p(lead * lead / (2 * self.variance_for(stream, lead) * dispersion))

    @method
    def gather(self, stream: Stream, side: int, onset: int, row: Row) -> None:
        weight, mean, squares = row
        before, means, all_squares = stream["since_weight"][side, onset], stream["since_mean"], stream["since_squares"]
        if before == 0:
            means[side, onset], all_squares[side, onset] = mean, 0.0
        gap = mean - means[side, onset]
        means[side, onset] += gap * weight / (before + weight)
        all_squares[side, onset] += squares + _squares_between(weight, before, gap)

    @method
    def gathered(self, stream: Stream, side: int, onset: int) -> Row:
        return (
            stream["since_weight"][side, onset],
            stream["since_mean"][side, onset],
            stream["since_squares"][side, onset],
        )


@compiled
def _log_bet(gain: float, variance: float) -> float:
    """A loss takes the reciprocal of the same gain, which is below the quadratic and keeps falling."""
    growth = math.log1p(abs(gain) + gain * gain / 2)
    return min(math.copysign(growth, gain) - math.log1p(variance / 2), math.log(_MOST_GAIN))


@compiled
def _squares_between(weight: float, other_weight: float, gap: float) -> float:
    return weight * other_weight / (weight + other_weight) * gap * gap
