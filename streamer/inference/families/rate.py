"""Events in an exposure, with a gamma prior on their rate."""

from collections.abc import Iterator

import numpy as np

from streamer.arrays import Bools, Floats
from streamer.inference.distributions.gamma import Gamma
from streamer.inference.distributions.poisson import NegativeBinomial, Poisson, log_gamma_fit
from streamer.inference.families.base import SimpleFamily
from streamer.inference.guards import poisson_guard
from streamer.inference.numerics.elementwise import floats
from streamer.inference.numerics.kernels import deviance, log_factorial_excess
from streamer.inference.numerics.roots import solve_for_logarithm
from streamer.inference.statistics import Counts
from streamer.inference.values import LARGEST, LARGEST_COUNT


class Rate(SimpleFamily[Counts, Gamma]):
    name = "rate"
    quantities = ("rate",)
    extent_key = "exposure"
    statistics = Counts
    conjugate = Gamma
    jeffreys = Gamma(floats(0.5), floats(0.0))
    uniform = Gamma(floats(1.0), floats(0.0))

    def faults(self, value: Floats, extent: Floats) -> Iterator[tuple[Bools, str]]:
        yield value < 0, "is negative"
        yield value != np.floor(value), "is not a whole number"
        yield value > LARGEST_COUNT, "is too large to count exactly"
        yield extent < 0, "comes with a negative exposure"
        yield extent > LARGEST, "comes with an exposure too large to add up"
        yield (value > 0) & (extent == 0), "counts events in no exposure"

    def observe(self, value: Floats, extent: Floats) -> Counts:
        return Counts(value, extent)

    def update(self, prior: Gamma, statistics: Counts) -> Gamma:
        return Gamma(prior.shape + statistics.count, prior.rate + statistics.extent)

    def marginal(self, law: Gamma, quantity: str) -> Gamma:
        return law

    def predictive(self, law: Gamma, size: float) -> NegativeBinomial:
        return NegativeBinomial(law.shape, law.rate, floats(size))

    def predictive_at(self, value: Floats, size: float) -> Poisson:
        return Poisson(value * size)

    def log_fit(self, prior: Gamma, statistics: Counts) -> Floats:
        return log_gamma_fit(prior.shape, prior.rate, statistics.count, statistics.extent)

    def log_fit_at(self, value: Floats, statistics: Counts, quantity: str) -> Floats:
        return -deviance(statistics.count, value * statistics.extent)

    def log_data_term(self, statistics: Counts) -> Floats:
        return -log_factorial_excess(statistics.count)

    def log_evidence(self, statistics: Counts, quantity: str, upper: bool, limit: float) -> Floats:
        return poisson_guard(statistics.count, limit * statistics.extent, upper)

    def from_quantiles(self, probabilities: Floats, values: Floats) -> Gamma:
        def through_first(shape: Floats) -> Gamma:
            return Gamma(shape, floats(Gamma(shape, floats(1.0)).quantile(probabilities[0], False) / values[0]))

        def narrowness(shape: Floats) -> Floats:
            return floats(1 - through_first(shape).tail(values[1], True) / (1 - probabilities[1]))

        return through_first(solve_for_logarithm(narrowness))
