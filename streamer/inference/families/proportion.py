"""Successes in trials, with a beta prior on their proportion."""

from collections.abc import Iterator

import numpy as np

from streamer.arrays import Bools, Floats
from streamer.inference.distributions.beta import Beta
from streamer.inference.distributions.binomial import (
    BetaBinomial,
    Binomial,
    log_beta_fit,
    log_binomial_fit,
    log_binomial_peak,
)
from streamer.inference.families.base import SimpleFamily
from streamer.inference.guards import binomial_guard
from streamer.inference.numerics.elementwise import floats
from streamer.inference.numerics.roots import solve_for_logarithm
from streamer.inference.statistics import Counts
from streamer.inference.values import LARGEST_COUNT


class Proportion(SimpleFamily[Counts, Beta]):
    name = "proportion"
    quantities = ("proportion",)
    extent_key = "trials"
    statistics = Counts
    conjugate = Beta
    jeffreys = Beta(floats(0.5), floats(0.5))
    uniform = Beta(floats(1.0), floats(1.0))

    def faults(self, value: Floats, extent: Floats) -> Iterator[tuple[Bools, str]]:
        yield value < 0, "is negative"
        yield value != np.floor(value), "is not a whole number"
        yield extent < 0, "comes with a negative number of trials"
        yield extent != np.floor(extent), "comes with trials that are not a whole number"
        yield extent > LARGEST_COUNT, "comes with too many trials to count exactly"
        yield value > extent, "is more successes than trials"

    def observe(self, value: Floats, extent: Floats) -> Counts:
        return Counts(value, extent)

    def update(self, prior: Beta, statistics: Counts) -> Beta:
        return Beta(prior.alpha + statistics.count, prior.beta + _failures(statistics))

    def marginal(self, law: Beta, quantity: str) -> Beta:
        return law

    def predictive(self, law: Beta, size: float) -> BetaBinomial:
        return BetaBinomial(law.alpha, law.beta, floats(size))

    def predictive_at(self, value: Floats, size: float) -> Binomial:
        return Binomial(value, floats(size))

    def log_fit(self, prior: Beta, statistics: Counts) -> Floats:
        return log_beta_fit(prior.alpha, prior.beta, statistics.count, statistics.extent)

    def log_fit_at(self, value: Floats, statistics: Counts, quantity: str) -> Floats:
        return log_binomial_fit(value, 1 - value, statistics.count, statistics.extent)

    def log_data_term(self, statistics: Counts) -> Floats:
        return log_binomial_peak(statistics.count, statistics.extent)

    def log_evidence(self, statistics: Counts, quantity: str, upper: bool, limit: float) -> Floats:
        return binomial_guard(statistics.count, _failures(statistics), limit, upper)

    def from_quantiles(self, probabilities: Floats, values: Floats) -> Beta:
        def through_first(alpha: Floats) -> Beta:
            beta = solve_for_logarithm(lambda beta: Beta(alpha, beta).tail(values[0], False) / probabilities[0] - 1)
            return Beta(alpha, beta)

        def narrowness(alpha: Floats) -> Floats:
            return floats(1 - through_first(alpha).tail(values[1], True) / (1 - probabilities[1]))

        return through_first(solve_for_logarithm(narrowness))


def _failures(statistics: Counts) -> Floats:
    # Forgetting rounds the two sums apart, which can leave the successes a hair above the trials.
    return np.maximum(statistics.extent - statistics.count, 0.0)
