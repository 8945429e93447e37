"""Counts of successes: at a known proportion, and at a proportion that has a beta distribution."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from streamer.arrays import Floats
from streamer.inference.distributions.beta import Beta
from streamer.inference.distributions.counts import Count, single_mode
from streamer.inference.numerics.elementwise import floats, log_sum, patched
from streamer.inference.numerics.kernels import deviance, log_beta_kernel, log_factorial_excess
from streamer.inference.numerics.tails import log_beta_tail

_WIDEST_SUM = 1000.0
"""The standard deviation, in counts, beyond which a tail is cheaper to integrate than to sum."""
_STEP = 0.25
_GRID = np.arange(-12, 12 + _STEP, _STEP)
_STREAMS_AT_ONCE = 1000


def log_binomial_peak(successes: Floats, trials: Floats) -> Floats:
    """The log probability of the successes at the proportion that suits them best."""
    return log_factorial_excess(trials) - log_factorial_excess(successes) - log_factorial_excess(trials - successes)


def log_binomial_fit(x: Floats, y: Floats, successes: Floats, trials: Floats) -> Floats:
    """The likelihood of the proportion x = 1 − y, as a share of its peak, in logs."""
    return -deviance(successes, trials * x) - deviance(np.maximum(trials - successes, 0.0), trials * y)


def log_beta_fit(alpha: Floats, beta: Floats, successes: Floats, trials: Floats) -> Floats:
    """`log_binomial_fit`, averaged over Beta(alpha, beta)."""
    # Bayes' rule holds at every point; at the posterior mean its terms are smallest.
    a, b = alpha + successes, beta + np.maximum(trials - successes, 0.0)
    x, y = a / (a + b), b / (a + b)
    return log_binomial_fit(x, y, successes, trials) + log_beta_kernel(alpha, beta, x, y) - log_beta_kernel(a, b, x, y)


@dataclass(frozen=True, eq=False)
class Binomial(Count):
    proportion: Floats
    trials: Floats

    family = "binomial"
    keys = signed = ("proportion", "trials")

    def largest(self) -> Floats:
        return self.trials

    def mean(self) -> Floats:
        return self.trials * self.proportion

    def variance(self) -> Floats:
        return self.mean() * (1 - self.proportion)

    def mode(self) -> Floats:
        return np.where(self.proportion == 1, self.trials, single_mode((self.trials + 1) * self.proportion))

    def _log_mass(self, count: Floats) -> Floats:
        fit = log_binomial_fit(self.proportion, 1 - self.proportion, count, self.trials)
        return fit + log_binomial_peak(count, self.trials)

    def _tail(self, count: Floats, upper: bool, in_logs: bool) -> Floats:
        order_statistic = Beta(count + 1, self.trials - count)
        return (order_statistic.log_tail if in_logs else order_statistic.tail)(self.proportion, not upper)


@dataclass(frozen=True, eq=False)
class BetaBinomial(Count):
    """Successes in `trials`, at a proportion that is Beta(alpha, beta)."""

    alpha: Floats
    beta: Floats
    trials: Floats

    family = "beta_binomial"
    keys = ("alpha", "beta", "trials")

    def largest(self) -> Floats:
        return self.trials

    def mean(self) -> Floats:
        return self.trials * Beta(self.alpha, self.beta).mean()

    def variance(self) -> Floats:
        return self.trials * (self.alpha + self.beta + self.trials) * Beta(self.alpha, self.beta).variance()

    def mode(self) -> Floats:
        a, b = self.alpha, self.beta
        at_edge = np.where(a == b, np.nan, np.where(a > b, self.trials, 0.0))
        return np.where((a > 1) & (b > 1), single_mode((self.trials + 1) * (a - 1) / (a + b - 2)), at_edge)

    def _log_mass(self, count: Floats) -> Floats:
        return log_beta_fit(self.alpha, self.beta, count, self.trials) + log_binomial_peak(count, self.trials)

    def _tail(self, count: Floats, upper: bool, in_logs: bool) -> Floats:
        # The tail away from the mean is computed, as a lower tail of successes or of failures.
        mirrored = count + 0.5 > self.mean()
        a, b = np.where(mirrored, self.beta, self.alpha), np.where(mirrored, self.alpha, self.beta)
        edge = np.where(mirrored, self.trials - count - 1, count)
        outer = np.empty(count.size)
        for first in range(0, count.size, _STREAMS_AT_ONCE):
            part = slice(first, first + _STREAMS_AT_ONCE)
            outer[part] = BetaBinomial(a, b, self.trials)[part]._log_lower_tail(edge[part])
        log_tail = np.where(mirrored == upper, outer, np.log1p(-np.exp(outer)))
        return log_tail if in_logs else np.exp(log_tail)

    def _log_lower_tail(self, count: Floats) -> Floats:
        wide = (self.variance() > _WIDEST_SUM**2) & (count > _WIDEST_SUM)
        parameters = (self.alpha, self.beta, self.trials, count)
        summed = patched(np.zeros(count.size), ~wide, _summed_log_tail, *parameters)
        return np.minimum(patched(summed, wide, _integrated_log_tail, *parameters), 0.0)

    def _guess(self, tail: Floats, upper: bool) -> Floats:
        total = self.alpha + self.beta
        shrink = np.maximum(self.trials - 1, 1.0) / (total + self.trials)
        return self.trials * Beta(self.alpha * shrink, self.beta * shrink).quantile(tail, upper)


def _summed_log_tail(a: Floats, b: Floats, trials: Floats, count: Floats) -> Floats:
    """Add up the probabilities from `count` down, each from the one before, until the rest cannot matter."""
    total, term, reached = np.ones(count.size), np.ones(count.size), count.copy()
    slots, width = np.flatnonzero(count > 0), 16
    while slots.size:
        k = np.maximum(reached[slots, None] - np.arange(width), 0.0)
        failures = trials[slots, None] - k
        ratios = k * (b[slots, None] + failures) / ((a[slots, None] + np.maximum(k - 1, 0.0)) * (failures + 1))
        terms = term[slots, None] * np.cumprod(ratios, axis=1)
        total[slots] += terms.sum(axis=1)
        term[slots], reached[slots] = terms[:, -1], reached[slots] - width
        slots, width = slots[term[slots] * reached[slots] > 1e-15 * total[slots]], min(2 * width, 256)
    return BetaBinomial(a, b, trials).log_density(count) + np.log(total)


def _integrated_log_tail(a: Floats, b: Floats, trials: Floats, count: Floats) -> Floats:
    """The chance that the proportion lies below the next order statistic, Beta(count + 1, trials − count)."""
    c, d = count + 1, trials - count
    # Integrating over the narrower of the two leaves the other's tail smooth between the nodes.
    narrow = 1 / c + 1 / d < 1 / a + 1 / b
    a, b, c, d = (np.where(narrow, kept, swapped)[:, None] for kept, swapped in ((a, d), (b, c), (c, b), (d, a)))
    scale = np.sqrt(1 / (a + c) + 1 / (b + d))
    log_odds = np.log((a + c) / (b + d)) + scale * 3 * np.sinh(_GRID / 3)
    x, y = floats(expit(log_odds)), floats(expit(-log_odds))
    log_weights = np.log(_STEP * scale * np.cosh(_GRID / 3))
    return log_sum(log_weights + log_beta_kernel(c, d, x, y) + log_beta_tail(a, b, x, y))
