"""Tails of the beta and gamma distributions, also where scipy's underflow or lose digits.

A Mills ratio here is a tail divided by the kernel at its edge. Far out, both vanish and their ratio stays ordinary: it
is then the integral of a nearly exponential function, which a few Gauss–Laguerre nodes give to full precision.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.polynomial.laguerre import laggauss
from scipy.special import betainc, betaincc, gammainc, gammaincc, stdtr

from streamer.arrays import Floats
from streamer.inference.numerics.elementwise import floats, patched
from streamer.inference.numerics.kernels import log_beta_kernel, log_gamma_kernel

FAR = 1e-200
"""Smaller tails are computed in log space."""
_LOG_UNDERFLOW = -750
_NODES, _WEIGHTS = laggauss(16)


def beta_tail(a: Floats, b: Floats, x: Floats, y: Floats) -> Floats:
    """P(Beta(a, b) ≤ x), with y = 1 − x. For the upper tail, swap a with b and x with y."""
    tail = _near_beta_tail(a, b, x, y)
    return patched(tail, tail < FAR, _far_beta_tail, a, b, x, y)


def log_beta_tail(a: Floats, b: Floats, x: Floats, y: Floats) -> Floats:
    tail = _near_beta_tail(a, b, x, y)
    return patched(np.log(tail), tail < FAR, _far_log_beta_tail, a, b, x, y)


def log_beta_mills(a: Floats, b: Floats, x: Floats, y: Floats) -> Floats:
    tail = _near_beta_tail(a, b, x, y)
    return patched(np.log(tail) - log_beta_kernel(a, b, x, y), tail < FAR, far_log_beta_mills, a, b, x, y)


def far_log_beta_mills(a: Floats, b: Floats, x: Floats, y: Floats) -> Floats:
    # The same fall can be written from either end; the one that starts nearer to x does not cancel.
    sign, power, edge = np.where(x < y, -1.0, 1.0), np.where(x < y, a, b), np.minimum(x, y)
    return _log_integral(a * y - b * x, lambda s: sign * power * s - (a + b) * np.log1p(edge * np.expm1(sign * s)))


def gamma_tail(shape: Floats, x: Floats, upper: bool) -> Floats:
    """P(Gamma(shape, 1) ≤ x), or > x if `upper`."""
    tail = floats(gammaincc(shape, x) if upper else gammainc(shape, x))
    # Left of 4.5 standard deviations scipy sums a series, and stops too soon once the shape is large.
    cut_short = (shape > 1e4) & (x < shape - 4.4 * np.sqrt(shape))

    def mended(shape: Floats, x: Floats) -> Floats:
        log_lower = _far_log_gamma_tail(shape, x, upper=False)
        return -np.expm1(log_lower) if upper else np.exp(log_lower)

    return patched(tail, cut_short & (tail > 0) & (tail < 1), mended, shape, x)


def log_gamma_tail(shape: Floats, x: Floats, upper: bool) -> Floats:
    tail = gamma_tail(shape, x, upper)
    return patched(np.log(tail), tail < FAR, partial(_far_log_gamma_tail, upper=upper), shape, x)


def log_gamma_mills(shape: Floats, x: Floats, upper: bool) -> Floats:
    tail = gamma_tail(shape, x, upper)
    near = np.log(tail) - log_gamma_kernel(shape, x)
    return patched(near, tail < FAR, partial(_far_log_gamma_mills, upper=upper), shape, x)


def _near_beta_tail(a: Floats, b: Floats, x: Floats, y: Floats) -> Floats:
    tail = patched(floats(betainc(a, b, x)), (a == b) & (a > 1e6), _symmetric_beta_tail, a, x, y)
    # betaincc is several times slower, so it serves only where rounding x = 1 − y would cost digits.
    return patched(tail, (y < 1e-4) | ((y < 0.5) & (a > 1e10 * y)), betaincc, b, a, y)


def _far_beta_tail(a: Floats, b: Floats, x: Floats, y: Floats) -> Floats:
    # Healthy streams sit here on every step, nearly all so far out that the answer is 0 without the integral.
    log_bound = a * np.log(x + b / a * x) + b * np.log(y + a / b * y)
    return np.exp(
        patched(np.full(x.shape, -np.inf), log_bound > _LOG_UNDERFLOW - 1e-15 * (a + b), _far_log_beta_tail, a, b, x, y)
    )


def _symmetric_beta_tail(a: Floats, x: Floats, y: Floats) -> Floats:
    """By way of Student's t, because betainc keeps only four digits at a = b = 5e11."""
    return floats(stdtr(2 * a, (x - y) * np.sqrt(a / (2 * x * y))))


def _far_log_beta_tail(a: Floats, b: Floats, x: Floats, y: Floats) -> Floats:
    return np.where(x > 0, log_beta_kernel(a, b, x, y) + far_log_beta_mills(a, b, x, y), -np.inf)


def _far_log_gamma_tail(shape: Floats, x: Floats, upper: bool) -> Floats:
    inside = (x > 0) & (x < np.inf)
    return np.where(inside, log_gamma_kernel(shape, x) + _far_log_gamma_mills(shape, x, upper), -np.inf)


def _far_log_gamma_mills(shape: Floats, x: Floats, upper: bool) -> Floats:
    sign = 1.0 if upper else -1.0
    return _log_integral(sign * (x - shape), lambda s: sign * shape * s - x * np.expm1(sign * s))


def _log_integral(rate: Floats, log_integrand: Callable[[Floats], Floats]) -> Floats:
    """ln ∫ exp(log_integrand(s)) ds over s > 0, for an integrand close to exp(−rate·s)."""
    nodes = _NODES[:, None]
    return floats(np.log((_WEIGHTS[:, None] * np.exp(log_integrand(nodes / rate) + nodes)).sum(axis=0)) - np.log(rate))
