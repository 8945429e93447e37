"""Normal measurements of known standard deviation, with a normal prior on their mean."""

import math

import numpy as np
from scipy.special import ndtri

from streamer.arrays import Floats
from streamer.inference.distributions.normal import Normal
from streamer.inference.families.base import SimpleFamily
from streamer.inference.families.measurements import Measurements
from streamer.inference.guards import z_guard
from streamer.inference.numerics.elementwise import floats
from streamer.inference.numerics.kernels import LOG_TWO_PI
from streamer.inference.statistics import Moments
from streamer.inference.values import positive


class NormalKnownSd(Measurements[Normal], SimpleFamily[Moments, Normal]):
    name = "normal"
    known = "known_sd"
    quantities = ("mean",)
    conjugate = Normal
    jeffreys = uniform = Normal(floats(0.0), floats(np.inf))

    def __init__(self, known_sd: float) -> None:
        self.known_sd = positive(known_sd, ("known_sd",))

    def update(self, prior: Normal, statistics: Moments) -> Normal:
        worth = (self.known_sd / prior.scale) ** 2
        pooled = Moments(worth, prior.loc, floats(0.0)).merge(statistics)
        return Normal(pooled.mean, self.known_sd / np.sqrt(pooled.weight))

    def marginal(self, law: Normal, quantity: str) -> Normal:
        return law

    def predictive(self, law: Normal, size: float) -> Normal:
        return Normal(law.loc, np.hypot(law.scale, self.known_sd / math.sqrt(size)))

    def predictive_at(self, value: Floats, size: float) -> Normal:
        return self.predictive(Normal(value, floats(0.0)), size)

    def log_fit(self, prior: Normal, statistics: Moments) -> Floats:
        gain = statistics.weight * (prior.scale / self.known_sd) ** 2
        return self.log_fit_at(prior.loc, statistics, "mean") / (1 + gain) - np.log1p(gain) / 2

    def log_fit_at(self, value: Floats, statistics: Moments, quantity: str) -> Floats:
        return -((np.sqrt(statistics.weight) * (statistics.mean - value) / self.known_sd) ** 2) / 2

    def log_data_term(self, statistics: Moments) -> Floats:
        variance = self.known_sd**2
        return -(statistics.weight * (LOG_TWO_PI + math.log(variance)) + statistics.squares / variance) / 2

    def log_evidence(self, statistics: Moments, quantity: str, upper: bool, limit: float) -> Floats:
        effect = (statistics.mean - limit) / self.known_sd
        return z_guard(statistics.weight, effect if upper else -effect)

    def from_quantiles(self, probabilities: Floats, values: Floats) -> Normal:
        scores = ndtri(probabilities)
        sd = (values[1] - values[0]) / (scores[1] - scores[0])
        return Normal(floats(values[0] - sd * scores[0]), floats(sd))
