"""Successes in trials and events in exposure, weighed by their likelihood to the power 1/dispersion."""

import math
from typing import NamedTuple, Self

import numpy as np

from streamer.alerts.kernels.family import Caution, Fields, Row, Step, Stream
from streamer.arrays import Floats
from streamer.jit import compiled, method

FACTORS = (1.03, 1.125, 1.4, 2.0, 3.0, 5.0, 10.0, 30.0)
"""The alternatives, as multiples of the limit's rate or odds."""
_SLACK_FACTORS = (1.0, 1.4, 2.5)
_YOUTH_STEPS, _CLOCKED_YOUTH_STEPS = 14.0, 36.0
_DOUBT_STEPS = 200.0
"""Up to this age, the surplus is probably the lesser part of the real one."""


class Counting(NamedTuple):
    is_proportion: bool
    margin: float
    youth_steps: float
    birth_steps: float
    gain: Floats
    """By side and alternative: the log likelihood ratio is gain × count − cost × extent."""
    cost: Floats

    @classmethod
    def of(
        cls, limits: list[float], directions: list[int], caution: Caution, *, is_proportion: bool, is_clocked: bool
    ) -> Self:
        factor, limit = np.power(FACTORS, np.array(directions)[:, None]), np.array(limits)[:, None]
        cost = np.log1p(limit * (factor - 1)) if is_proportion else limit * (factor - 1)
        birth_steps = caution.birth_steps if is_clocked and directions == [1] else 0.0
        youth_steps = _CLOCKED_YOUTH_STEPS if is_clocked else _YOUTH_STEPS
        return cls(is_proportion, caution.count_margin, youth_steps, birth_steps, np.log(factor), cost)

    def noise_fields(self) -> Fields:
        return [("eventful_steps", np.int64)]

    def onset_fields(self, sides: int) -> Fields:
        return []

    @method
    def read(self, stream: Stream, row: Row) -> Step:
        return Step(row[1], row[0], 0.0)

    @method
    def learn(self, stream: Stream, step: Step) -> None:
        # Counting up to the last event leaves the dispersion constant through a silence.
        if step.total > 0 or self.is_proportion:
            stream["eventful_steps"] = stream["steps"] + 1

    @method
    def pair_variance(self, stream: Stream, scale: int, weight: float, total: float) -> float:
        return total / weight * ((weight - total) / max(weight - 1, 1.0) if self.is_proportion else 1.0)

    @method
    def assumed_dispersion(self, stream: Stream, surplus: float) -> float:
        age = float(stream["eventful_steps"]) + 1
        birth = self.birth_steps / age
        youth = self.youth_steps / age + birth * birth * birth
        # Rare clumps of events have a heavier tail than their small surplus suggests.
        clumps = min(4 * surplus, 1.0)
        return 1 + youth + clumps + surplus * (self.margin + min(surplus, 1.0) * _DOUBT_STEPS / age)

    @method
    def unit_variance(self, stream: Stream) -> float:
        return 1.0

    @method
    def log_ratio(
        self, stream: Stream, step: Step, limit: float, side: int, alternative: int, dispersion: float
    ) -> float:
        textbook: float = self.gain[side, alternative] * step.total - self.cost[side, alternative] * step.weight
        is_silence = step.total == 0 and not self.is_proportion
        return textbook / dispersion if is_silence else _damped(textbook / dispersion, dispersion)

    @method
    def tamed(self, stream: Stream, step: Step, limit: float, dispersion: float) -> Step:
        return step

    @method
    def slack(self, stream: Stream, limit: float, direction: int, onset: int) -> float:
        factor = _SLACK_FACTORS[onset] if direction > 0 else 1 / _SLACK_FACTORS[onset]
        return abs(multiplied(limit, factor, self.is_proportion) - limit)

    @method
    def evidence(self, stream: Stream, weight: float, total: float, level: float, dispersion: float) -> float:
        failures = _deviance(weight - total, weight * (1 - level)) if self.is_proportion else 0.0
        return (_deviance(total, weight * level) + failures) / dispersion

    @method
    def gather(self, stream: Stream, side: int, onset: int, row: Row) -> None:
        """The detector's own sums are the statistics."""

    @method
    def gathered(self, stream: Stream, side: int, onset: int) -> Row:
        return stream["since_total"][side, onset], stream["since_weight"][side, onset], 0.0


@compiled
def _damped(evidence: float, dispersion: float) -> float:
    """Bursty streams also spike, so the burstier a stream is, the less a single step of it can prove."""
    knee = 0.6 + 4 / (dispersion - 1) if dispersion > 1 else math.inf
    return knee * (1 + math.log(evidence / knee)) if evidence > knee else evidence


@compiled
def multiplied(level: float, factor: float, is_proportion: bool) -> float:
    """The level at that many times the rate, or the odds."""
    return level * factor / (1 + level * (factor - 1) if is_proportion else 1.0)


@compiled
def _deviance(count: float, expected: float) -> float:
    return expected - count + (count * math.log(count / expected) if count > 0 else 0.0)
