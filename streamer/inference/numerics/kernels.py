"""Log densities written about their peak.

The textbook forms subtract terms of size n·ln n, which leaves no digits at n = 10¹². These forms cancel them on paper.
"""

import math

import numpy as np
from scipy.special import gammaln, xlogy

from streamer.arrays import Floats
from streamer.inference.numerics.elementwise import floats

LOG_TWO_PI = math.log(2 * math.pi)
_STIRLING_FROM = 15.0


def deviance(count: Floats, expected: Floats) -> Floats:
    """count·ln(count/expected) + expected − count: how far a Poisson log likelihood lies below its peak."""
    gap = expected - count
    log_ratio = np.where(np.abs(gap) < count / 2, np.log1p(gap / count), np.log(expected) - np.log(count))
    return np.where((count == 0) | (expected == np.inf), expected, gap - count * log_ratio)


def log_factorial_excess(count: Floats) -> Floats:
    """ln count! − count·ln count + count, which grows only as ½·ln(2π·count)."""
    square = 1 / (count * count)
    series = (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square * (1 / 1680 - square / 1188)))) / count
    direct = gammaln(count + 1) - xlogy(count, count) + count
    return np.where(count < _STIRLING_FROM, direct, (LOG_TWO_PI + np.log(count)) / 2 + series)


def log_gamma_excess(shape: Floats) -> Floats:
    """ln Γ(shape) − shape·ln shape + shape."""
    return log_factorial_excess(shape) - np.log(shape)


def log_gamma_kernel(shape: Floats, x: Floats) -> Floats:
    """ln(x^shape·e^−x / Γ(shape)): the density of ln x under Gamma(shape, 1)."""
    return -deviance(shape, x) - log_gamma_excess(shape)


def log_beta_kernel(a: Floats, b: Floats, x: Floats, y: Floats) -> Floats:
    """ln(x^a·y^b / B(a, b)): the density of logit x under Beta(a, b). Passing y = 1 − x keeps its digits."""
    total = a + b
    return log_gamma_kernel(a, total * x) + log_gamma_kernel(b, total * y) + log_gamma_excess(total)


def log_beta(a: Floats, b: Floats) -> Floats:
    """ln B(a, b)."""
    excess = log_gamma_excess(a) + log_gamma_excess(b) - log_gamma_excess(a + b)
    return floats(excess - a * np.log1p(b / a) - b * np.log1p(a / b))


def log_half_step(shape: Floats) -> Floats:
    """ln(Γ(shape + ½) / (Γ(shape)·√shape)), which tends to 0 as −1/(8·shape)."""
    square = 1 / (shape * shape)
    series = (-1 / 8 + square * (1 / 192 - square * (1 / 640 - square * (17 / 14336 - square * 31 / 18432)))) / shape
    return np.where(shape < _STIRLING_FROM, gammaln(shape + 0.5) - gammaln(shape) - np.log(shape) / 2, series)
