"""Normal measurements of known mean, with an inverse gamma prior on their variance."""

import numpy as np

from streamer.arrays import Floats
from streamer.inference.distributions.base import Distribution
from streamer.inference.distributions.gamma import InverseGamma
from streamer.inference.distributions.normal import StudentT
from streamer.inference.families.measurements import (
    Measurements,
    as_variance,
    log_variance_fit,
    log_variance_fit_at,
    log_variance_term,
    spread,
)
from streamer.inference.guards import variance_guard
from streamer.inference.numerics.elementwise import floats
from streamer.inference.statistics import Moments
from streamer.inference.values import number


class NormalKnownMean(Measurements[InverseGamma]):
    name = "normal"
    known = "known_mean"
    quantities = ("variance", "sd")
    also_summarised = ("variance",)
    conjugate = InverseGamma
    jeffreys = InverseGamma(floats(0.0), floats(0.0))
    uniform = InverseGamma(floats(-1.0), floats(0.0))

    def __init__(self, known_mean: float) -> None:
        self.known_mean = number(known_mean, ("known_mean",))

    def update(self, prior: InverseGamma, statistics: Moments) -> InverseGamma:
        return InverseGamma(prior.shape + statistics.weight / 2, prior.scale + self._squares(statistics) / 2)

    def marginal(self, law: InverseGamma, quantity: str) -> Distribution:
        return spread(law, quantity)

    def predictive(self, law: InverseGamma, size: float) -> StudentT:
        return StudentT(floats(self.known_mean), np.sqrt(law.scale / law.shape / size), 2 * law.shape)

    def log_fit(self, prior: InverseGamma, statistics: Moments) -> Floats:
        return log_variance_fit(prior, statistics.weight, self._squares(statistics))

    def log_fit_at(self, value: Floats, statistics: Moments, quantity: str) -> Floats:
        return log_variance_fit_at(as_variance(value, quantity), statistics.weight, self._squares(statistics))

    def log_data_term(self, statistics: Moments) -> Floats:
        return log_variance_term(statistics.weight, self._squares(statistics))

    def log_evidence(self, statistics: Moments, quantity: str, upper: bool, limit: float) -> Floats:
        return variance_guard(statistics.weight, self._squares(statistics), as_variance(limit, quantity), upper)

    def _squares(self, statistics: Moments) -> Floats:
        return statistics.squares + statistics.weight * (statistics.mean - self.known_mean) ** 2
