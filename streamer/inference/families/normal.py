"""Normal measurements, with a normal inverse gamma prior on their mean and variance."""

from typing import ClassVar

import numpy as np

from streamer.arrays import Floats
from streamer.inference.distributions.base import Distribution
from streamer.inference.distributions.normal_inverse_gamma import NormalInverseGamma
from streamer.inference.families.measurements import (
    Measurements,
    as_variance,
    log_variance_fit,
    log_variance_fit_at,
    log_variance_term,
    spread,
)
from streamer.inference.guards import t_guard, variance_guard
from streamer.inference.numerics.elementwise import floats
from streamer.inference.statistics import Moments


class NormalUnknown(Measurements[NormalInverseGamma]):
    name = "normal"
    quantities: ClassVar[tuple[str, ...]] = ("mean", "sd", "variance")
    also_summarised: ClassVar[tuple[str, ...]] = ("variance",)
    conjugate = NormalInverseGamma
    jeffreys = NormalInverseGamma(floats(0.0), floats(0.0), floats(-0.5), floats(0.0))
    uniform = NormalInverseGamma(floats(0.0), floats(0.0), floats(-1.5), floats(0.0))

    def update(self, prior: NormalInverseGamma, statistics: Moments) -> NormalInverseGamma:
        pooled = _with_prior_mean(prior, statistics)
        shape, scale = prior.shape + statistics.weight / 2, prior.scale + pooled.squares / 2
        return NormalInverseGamma(pooled.mean, pooled.weight, shape, scale)

    def marginal(self, law: NormalInverseGamma, quantity: str) -> Distribution:
        return law.of_mean() if quantity == "mean" else spread(law.of_variance(), quantity)

    def predictive(self, law: NormalInverseGamma, size: float) -> Distribution:
        return law.of_mean(noise=1 / size)

    def log_fit(self, prior: NormalInverseGamma, statistics: Moments) -> Floats:
        gap = _with_prior_mean(prior, Moments(statistics.weight, statistics.mean, floats(0.0))).squares
        fit = log_variance_fit(prior.of_variance(), statistics.weight, statistics.squares, gap)
        return fit - np.log1p(statistics.weight / prior.weight) / 2

    def log_fit_at(self, value: Floats, statistics: Moments, quantity: str) -> Floats:
        if quantity != "mean":
            return log_variance_fit_at(as_variance(value, quantity), statistics.weight, statistics.squares)
        squares = statistics.squares + statistics.weight * (statistics.mean - value) ** 2
        return -statistics.weight / 2 * np.log(squares)

    def log_data_term(self, statistics: Moments) -> Floats:
        return log_variance_term(statistics.weight, statistics.squares)

    def log_evidence(self, statistics: Moments, quantity: str, upper: bool, limit: float) -> Floats:
        if quantity == "mean":
            lead = statistics.mean - limit
            return t_guard(statistics.weight, lead if upper else -lead, statistics.squares)
        # The deviations from the sample's own mean say nothing of the true one, and cost a degree of freedom.
        freedom = np.maximum(statistics.weight - 1, 0.0)
        return variance_guard(freedom, statistics.squares, as_variance(limit, quantity), upper)


def _with_prior_mean(prior: NormalInverseGamma, statistics: Moments) -> Moments:
    return Moments(prior.weight, prior.loc, floats(0.0)).merge(statistics)
