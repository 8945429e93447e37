"""The exponential of a variable with Student's tails: a lognormal's median, or its next value."""

from dataclasses import dataclass

import numpy as np

from streamer.arrays import Bools, Floats
from streamer.inference.distributions.base import Distribution


@dataclass(frozen=True, eq=False)
class Exponentiated(Distribution):
    """Its mean is infinite and its density has a pole at 0, however much data there is.

    So its estimate, mode and highest-density region are those of its logarithm, carried back.
    """

    logarithm: Distribution

    family = "exp"
    support = (0.0, np.inf)

    @property
    def parameters(self) -> dict[str, Floats]:
        return self.logarithm.parameters

    @property
    def streams(self) -> tuple[int, ...]:
        return self.logarithm.streams

    @property
    def proper(self) -> Bools:
        return self.logarithm.proper

    def flattened(self, streams: tuple[int, ...]) -> "Exponentiated":
        return Exponentiated(self.logarithm.flattened(streams))

    def log_density(self, x: Floats) -> Floats:
        return np.where(x > 0, self.logarithm.log_density(np.log(x)) - np.log(x), -np.inf)

    def tail(self, x: Floats, upper: bool) -> Floats:
        return self.logarithm.tail(np.log(np.maximum(x, 0.0)), upper)

    def log_tail(self, x: Floats, upper: bool) -> Floats:
        return self.logarithm.log_tail(np.log(np.maximum(x, 0.0)), upper)

    def quantile(self, tail: Floats, upper: bool) -> Floats:
        return np.exp(self.logarithm.quantile(tail, upper))

    def mean(self) -> Floats:
        return np.full(self.streams, np.inf)

    def variance(self) -> Floats:
        return self.mean()

    def estimate(self) -> Floats:
        return np.exp(self.logarithm.estimate())

    def median(self) -> Floats:
        return np.exp(self.logarithm.median())

    def mode(self) -> Floats:
        return np.exp(self.logarithm.mode())

    def hpd(self, level: float) -> Floats:
        return np.exp(self.logarithm.hpd(level))
