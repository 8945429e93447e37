"""The joint law of a normal's mean and variance."""

from dataclasses import dataclass

import numpy as np

from streamer.arrays import Floats
from streamer.inference.distributions.base import Law
from streamer.inference.distributions.gamma import InverseGamma
from streamer.inference.distributions.normal import StudentT


@dataclass(frozen=True, eq=False)
class NormalInverseGamma(Law):
    """σ² is InverseGamma(shape, scale), and given σ² the mean is Normal(loc, σ²/weight)."""

    loc: Floats
    weight: Floats
    shape: Floats
    scale: Floats

    family = "normal_inverse_gamma"
    keys = ("mean", "weight", "shape", "scale")
    signed = ("mean",)

    def of_mean(self, noise: float = 0.0) -> StudentT:
        """The law of the mean plus a normal error of variance noise·σ²."""
        return StudentT(self.loc, np.sqrt(self.scale / self.shape * (1 / self.weight + noise)), 2 * self.shape)

    def of_variance(self) -> InverseGamma:
        return InverseGamma(self.shape, self.scale)
