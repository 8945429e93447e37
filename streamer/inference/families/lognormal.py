"""Positive measurements whose logarithms are normal."""

import math
from collections.abc import Iterator

import numpy as np

from streamer.arrays import Bools, Floats
from streamer.inference.distributions.base import Distribution
from streamer.inference.distributions.exponentiated import Exponentiated
from streamer.inference.distributions.normal_inverse_gamma import NormalInverseGamma
from streamer.inference.families.normal import NormalUnknown
from streamer.inference.statistics import Moments


class Lognormal(NormalUnknown):
    """The statistics and the prior describe the logarithms."""

    name = "lognormal"
    quantities = ("median",)
    also_summarised = ()

    def faults(self, value: Floats, extent: Floats) -> Iterator[tuple[Bools, str]]:
        yield value <= 0, "is not positive"

    def observe(self, value: Floats, extent: Floats) -> Moments:
        return super().observe(np.log(value), extent)

    def marginal(self, law: NormalInverseGamma, quantity: str) -> Distribution:
        return Exponentiated(law.of_mean())

    def predictive(self, law: NormalInverseGamma, size: float) -> Distribution:
        """Of the geometric mean of the next `size` values."""
        return Exponentiated(super().predictive(law, size))

    def log_fit_at(self, value: Floats, statistics: Moments, quantity: str) -> Floats:
        return super().log_fit_at(np.log(value), statistics, "mean")

    def log_data_term(self, statistics: Moments) -> Floats:
        return super().log_data_term(statistics) - statistics.weight * statistics.mean

    def log_evidence(self, statistics: Moments, quantity: str, upper: bool, limit: float) -> Floats:
        return super().log_evidence(statistics, "mean", upper, math.log(limit))
