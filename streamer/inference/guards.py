"""Bayes factors for one side of a limit against the limit itself, each a supermartingale while that side is false.

Each mixes the likelihood ratio over a proper prior that is centred on the limit and cut off there. For a beta or gamma
prior the factor is the posterior's Mills ratio at the limit over the prior's, which does not underflow as tails do.
"""

import math

import numpy as np
from scipy.special import erfcx, log_ndtr

from streamer.arrays import Floats
from streamer.inference.distributions.normal import StudentT
from streamer.inference.numerics.elementwise import floats
from streamer.inference.numerics.tails import log_beta_mills, log_gamma_mills


def binomial_guard(successes: Floats, failures: Floats, limit: float, upper: bool) -> Floats:
    """Mixes over the beta with mean `limit` whose smaller parameter is 1: Beta(1, 99) for 1%."""
    x, y = floats(limit), floats(1 - limit)
    a, b = x / np.minimum(x, y), y / np.minimum(x, y)
    if upper:
        return log_beta_mills(b + failures, a + successes, y, x) - log_beta_mills(b, a, y, x)
    return log_beta_mills(a + successes, b + failures, x, y) - log_beta_mills(a, b, x, y)


def poisson_guard(count: Floats, expected: Floats, upper: bool) -> Floats:
    """Mixes over the exponential whose mean is the limit. `expected` is the count that the limit predicts."""
    one = floats(1.0)
    return log_gamma_mills(1 + count, 1 + np.minimum(expected, 1e300), upper) - log_gamma_mills(one, one, upper)


def variance_guard(freedom: Floats, squares: Floats, limit: Floats, upper: bool) -> Floats:
    """A precision has the likelihood of a Poisson rate, with a count of freedom/2 in an exposure of squares/2."""
    return np.where(freedom > 0, poisson_guard(freedom / 2, squares / (2 * limit), not upper), 0.0)


def z_guard(weight: Floats, effect: Floats) -> Floats:
    """Mixes over a half-normal effect. `effect` is the mean's lead over the limit, in known standard deviations."""
    z = np.clip(weight / np.sqrt(1 + weight) * effect, -1e150, 1e150)
    log_mills = np.where(z < 1, np.log(erfcx(-z / math.sqrt(2))), z * z / 2 + log_ndtr(z) + math.log(2))
    return floats(log_mills - np.log1p(weight) / 2)


def t_guard(weight: Floats, lead: Floats, squares: Floats) -> Floats:
    """`z_guard` with the prior 1/σ on both sides, so that it depends on the data only through their t statistic."""
    shrunk = weight / (1 + weight)
    # Only the ratio of spread to lead matters, and this form of it survives either being 0.
    explained = shrunk * weight / (shrunk + np.where(lead == 0, np.inf, squares / lead / lead))
    t = np.sign(lead) * np.sqrt(weight * explained)
    log_side = StudentT(floats(0.0), floats(1.0), weight).log_tail(t, upper=False) + math.log(2)
    return np.where(weight > 1e-100, (weight * np.log1p(explained) - np.log1p(weight)) / 2 + log_side, 0.0)
