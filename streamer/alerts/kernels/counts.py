"""Successes in trials and events in exposure, weighed by their likelihood to the power 1/dispersion."""

import math
from typing import NamedTuple, Self

import numpy as np

from streamer.alerts.kernels.family import Fields, Row, Step
from streamer.alerts.kernels.jit import Stream, compiled, method
from streamer.arrays import Floats

FACTORS = (1.03, 1.125, 1.4, 2.0, 3.0, 5.0, 10.0, 30.0)
"""The alternatives, as multiples of the limit's rate or odds."""
_SLACK_FACTORS = (1.0, 1.4, 2.5)
_YOUTH_STEPS = 12.0


class Counting(NamedTuple):
    is_proportion: bool
    gain: Floats
    """By side and alternative: the log likelihood ratio is gain × count − cost × extent."""
    cost: Floats

    @classmethod
    def of(cls, is_proportion: bool, limits: list[float], directions: list[int]) -> Self:
        factor, limit = np.power(FACTORS, np.array(directions)[:, None]), np.array(limits)[:, None]
        cost = np.log1p(limit * (factor - 1)) if is_proportion else limit * (factor - 1)
        return cls(is_proportion, np.log(factor), cost)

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
    def inexperience(self, stream: Stream) -> float:
        return 1 + _YOUTH_STEPS / (float(stream["eventful_steps"]) + 1)

    @method
    def unit_variance(self, stream: Stream) -> float:
        return 1.0

    @method
    def log_ratio(
        self, stream: Stream, step: Step, limit: float, side: int, alternative: int, dispersion: float
    ) -> float:
        gain: float = self.gain[side, alternative] * step.total - self.cost[side, alternative] * step.weight
        return gain / dispersion

    @method
    def tamed(self, stream: Stream, step: Step, limit: float, dispersion: float) -> Step:
        return step

    @method
    def slack(self, stream: Stream, limit: float, direction: int, onset: int, dispersion: float) -> float:
        factor = _SLACK_FACTORS[onset] if direction > 0 else 1 / _SLACK_FACTORS[onset]
        return abs(limit * factor / (1 + limit * (factor - 1) if self.is_proportion else 1.0) - limit)

    @method
    def evidence(self, stream: Stream, weight: float, total: float, level: float, dispersion: float) -> float:
        failures = deviance(weight - total, weight * (1 - level)) if self.is_proportion else 0.0
        return (deviance(total, weight * level) + failures) / dispersion

    @method
    def gather(self, stream: Stream, side: int, onset: int, row: Row) -> None:
        """The detector's own sums are the statistics."""

    @method
    def gathered(self, stream: Stream, side: int, onset: int) -> Row:
        return stream["since_total"][side, onset], stream["since_weight"][side, onset], 0.0


@compiled
def deviance(count: float, expected: float) -> float:
    return expected - count + (count * math.log(count / expected) if count > 0 else 0.0)
