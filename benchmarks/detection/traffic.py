"""Simulated streams. Each takes its mean at every stream and step, as a multiple of its limit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from benchmarks.detection.engine import NORMAL, PROPORTION, rate


class Case(NamedTuple):
    name: str
    metric: dict
    when: str
    draw: Callable
    null: float = 1.0
    """The level at which false alarms are counted."""
    fools_guard: bool = False
    """Its first steps too often look just like a steady stream in breach."""

    def level(self, factor):
        """That many times the limit, in the direction of the breach."""
        return 1 / factor if "<" in self.when else factor


def counted(counts):
    return [counts, np.ones(counts.shape, np.int8)]


def measured(values):
    """The last axis holds a step's values."""
    mean = values.mean(axis=-1)
    return [np.full(mean.shape, values.shape[-1]), mean, ((values - mean[..., None]) ** 2).sum(axis=-1)]


def poisson(limit):
    return lambda random, level: counted(random.poisson(limit * level))


def negative_binomial(limit, dispersion):
    return lambda random, level: counted(random.negative_binomial(limit * level / (dispersion - 1), 1 / dispersion))


def bursts(limit):
    """Runs of 10 steps at six times the mean, and nothing in between."""

    def draw(random, level):
        streams, steps = level.shape
        is_on = np.repeat(random.random((streams, steps // 10 + 1)) < 1 / 6, 10, axis=1)[:, :steps]
        return counted(random.poisson(6 * limit * level * is_on))

    return draw


def binomial(limit, trials):
    return lambda random, level: [random.binomial(trials, limit * level), np.full(level.shape, trials)]


def beta_binomial(limit, trials, dispersion):
    def draw(random, level):
        size = (trials - dispersion) / (dispersion - 1)
        share = random.beta(size * limit * level, size * (1 - limit * level))
        return [random.binomial(trials, share), np.full(level.shape, trials)]

    return draw


def lognormal(sigma, size, sd=False):
    """With a mean of 1 at the limit, or else a standard deviation of 1."""
    scale = 1 / np.sqrt(np.expm1(sigma**2)) if sd else 1.0
    return lambda random, level: measured(
        scale * level[..., None] * random.lognormal(-(sigma**2) / 2, sigma, (*level.shape, size))
    )


def normal(size, correlation=0.0, sd=0.25):
    """Each value is correlated with the one before."""

    def draw(random, level):
        noise = _autoregressive(random, len(level), level.shape[1] * size, correlation).reshape(*level.shape, size)
        return measured(level[..., None] + sd * noise)

    return draw


def wandering(size, correlation, sd=0.25):
    """The steps' means are correlated, and their values scatter as widely again about them."""

    def draw(random, level):
        means = level + sd * _autoregressive(random, *level.shape, correlation)
        return measured(means[..., None] + random.normal(0, sd, (*level.shape, size)))

    return draw


def spread(size):
    return lambda random, level: measured(level[..., None] * random.normal(size=(*level.shape, size)))


def _autoregressive(random, streams, length, correlation):
    shocks = random.normal(size=(streams, length))
    shocks[:, 1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], shocks)


CASES = [
    Case("Poisson", rate(), "rate > 1", poisson(1)),
    Case("negative binomial, variance 1.2 × mean", rate(), "rate > 0.1", negative_binomial(0.1, 1.2)),
    Case("negative binomial, variance 3 × mean", rate(), "rate > 1", negative_binomial(1, 3)),
    Case("negative binomial, variance 10 × mean", rate(), "rate > 1", negative_binomial(1, 10)),
    Case("negative binomial, variance 10 × mean", rate(), "rate < 1", negative_binomial(1, 10), fools_guard=True),
    Case("negative binomial, variance 10 × mean", rate(), "rate < 20", negative_binomial(20, 10)),
    Case("bursts of 10 steps to 3 × the limit, mean half of it", rate(), "rate > 1", bursts(1), null=0.5),
    Case("the same bursts", rate(), "rate > 10", bursts(10), null=0.5, fools_guard=True),
    Case("the same bursts, mean at the limit", rate(), "rate > 5", bursts(5), fools_guard=True),
    Case("binomial, 100 trials a step", PROPORTION, "proportion > 1%", binomial(0.01, 100)),
    Case("beta-binomial, variance 5 × binomial", PROPORTION, "proportion > 1%", beta_binomial(0.01, 200, 5)),
    Case("normal, 1 a step", NORMAL, "mean > 1", normal(1)),
    Case("lognormal σ = 1, 10 a step", NORMAL, "mean > 1", lognormal(1, 10)),
    Case("lognormal σ = 1.5, 10 a step", NORMAL, "mean < 1", lognormal(1.5, 10)),
    Case("lognormal σ = 1.5, 1 a step", NORMAL, "mean < 1", lognormal(1.5, 1)),
    Case("AR(1) at 0.9, 1 a step", NORMAL, "mean > 1", normal(1, 0.9)),
    Case("AR(1) at 0.9, 10 a step", NORMAL, "mean > 1", normal(10, 0.9)),
    Case("step means AR(1) at 0.9, 10 a step", NORMAL, "mean > 1", wandering(10, 0.9)),
    Case("normal, 10 a step", NORMAL, "sd > 1", spread(10)),
    Case("lognormal σ = 1, 10 a step", NORMAL, "sd > 1", lognormal(1, 10, sd=True)),
]
