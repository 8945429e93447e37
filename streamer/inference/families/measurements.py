"""What the families of normal measurements share."""

from collections.abc import Iterator

import numpy as np

from streamer.arrays import Bools, Floats
from streamer.inference.distributions.base import Distribution
from streamer.inference.distributions.gamma import InverseGamma, RootInverseGamma
from streamer.inference.families.base import Family, P
from streamer.inference.numerics.elementwise import floats
from streamer.inference.numerics.kernels import LOG_TWO_PI, log_beta, log_gamma_excess
from streamer.inference.statistics import Moments
from streamer.inference.values import LARGEST

_NO_WEIGHT = 1e-200


class Measurements(Family[Moments, P]):
    statistics = Moments

    def faults(self, value: Floats, extent: Floats) -> Iterator[tuple[Bools, str]]:
        yield np.abs(value) > LARGEST, "is too large to add up"

    def observe(self, value: Floats, extent: Floats) -> Moments:
        return Moments(np.ones_like(value), value, np.zeros_like(value))


def spread(variance: InverseGamma, quantity: str) -> Distribution:
    return RootInverseGamma(variance.shape, variance.scale) if quantity == "sd" else variance


def as_variance(value: Floats | float, quantity: str) -> Floats:
    return floats(value) ** 2 if quantity == "sd" else floats(value)


def log_variance_fit(prior: InverseGamma, weight: Floats, squares: Floats, extra: Floats | float = 0.0) -> Floats:
    """The log density of `weight` centred normal values, averaged over the prior, less `log_variance_term`.

    Their squares sum to `squares`, which all priors share, plus `extra`, which is this prior's own.
    """
    half, added = weight / 2, 2 * prior.scale + extra
    log_ratio = np.where(squares > 0, np.logaddexp(0.0, np.log(added) - np.log(squares)), np.log(added))
    surprise = prior.shape * np.logaddexp(0.0, np.log(squares + extra) - np.log(2 * prior.scale))
    return np.where(weight > _NO_WEIGHT, -surprise - half * log_ratio - log_beta(prior.shape, half), 0.0)


def log_variance_term(weight: Floats, squares: Floats) -> Floats:
    half = weight / 2
    term = log_gamma_excess(half) + half * (
        np.log(weight) - np.log(np.where(squares > 0, squares, 1.0)) - 1 - LOG_TWO_PI
    )
    return np.where(weight > _NO_WEIGHT, term, 0.0)


def log_variance_fit_at(variance: Floats, weight: Floats, squares: Floats) -> Floats:
    """The log density at one variance, less `log_variance_term`."""
    return -(weight * (LOG_TWO_PI + np.log(variance)) + squares / variance) / 2 - log_variance_term(weight, squares)
