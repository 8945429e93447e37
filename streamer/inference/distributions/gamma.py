"""The gamma distribution, and those of its powers that describe a variance and a standard deviation."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import gammainccinv, gammaincinv, gammaln, xlogy

from streamer.arrays import Floats
from streamer.inference.distributions.base import Continuous, one_interval
from streamer.inference.distributions.hump import Hump
from streamer.inference.numerics.elementwise import floats
from streamer.inference.numerics.kernels import log_gamma_kernel, log_half_step
from streamer.inference.numerics.tails import gamma_tail, log_gamma_tail


@dataclass(frozen=True, eq=False)
class _GammaPower(Continuous):
    """A multiple of G^power, where G is Gamma(shape, 1)."""

    shape: Floats

    power: ClassVar[float]
    support = (0.0, np.inf)

    @abstractmethod
    def _standard(self, x: Floats) -> Floats:
        """The G that gives x."""

    @abstractmethod
    def _value(self, standard: Floats) -> Floats:
        """The x that G gives."""

    def _log_density_at_zero(self) -> Floats:
        return floats(-np.inf)

    def log_density(self, x: Floats) -> Floats:
        inside = log_gamma_kernel(self.shape, self._standard(x)) - np.log(abs(self.power) * x)
        return np.where(x > 0, inside, np.where(x == 0, self._log_density_at_zero(), -np.inf))

    def log_density_slope(self, x: Floats) -> Floats:
        return (self.shape - self.power - self._standard(x)) / (self.power * x)

    def tail(self, x: Floats, upper: bool) -> Floats:
        return gamma_tail(self.shape, self._standard(np.where(x <= 0, 0.0, x)), upper == (self.power > 0))

    def log_tail(self, x: Floats, upper: bool) -> Floats:
        return log_gamma_tail(self.shape, self._standard(np.where(x <= 0, 0.0, x)), upper == (self.power > 0))

    def rough_quantile(self, tail: Floats, upper: bool) -> Floats:
        inverse = gammainccinv if upper == (self.power > 0) else gammaincinv
        return self._value(floats(inverse(self.shape, tail)))

    def mode(self) -> Floats:
        return self._value(np.maximum(self.shape - self.power, 0.0))

    def hpd(self, level: float) -> Floats:
        humped = self.shape > self.power
        lower, upper = np.zeros((2, humped.size))
        upper[~humped] = self[~humped].quantile(floats(level), upper=False)
        law = self[humped]
        hump = _GammaHump(law.shape, law.shape - self.power)
        ends = [law._value(hump.peak * np.exp(s)) for s in hump.ends(level)]
        lower[humped], upper[humped] = ends if self.power > 0 else ends[::-1]
        return one_interval(lower, upper)


@dataclass(frozen=True, eq=False)
class Gamma(_GammaPower):
    """Density ∝ x^(shape − 1)·exp(−rate·x)."""

    rate: Floats

    family = "gamma"
    keys = ("shape", "rate")
    power = 1.0

    def mean(self) -> Floats:
        return self.shape / self.rate

    def variance(self) -> Floats:
        return self.mean() / self.rate

    def _standard(self, x: Floats) -> Floats:
        return x * self.rate

    def _value(self, standard: Floats) -> Floats:
        return standard / self.rate

    def _log_density_at_zero(self) -> Floats:
        return floats(xlogy(self.shape - 1, 0.0) + np.log(self.rate))


@dataclass(frozen=True, eq=False)
class InverseGamma(_GammaPower):
    """Density ∝ x^(−shape − 1)·exp(−scale/x)."""

    scale: Floats

    family = "inverse_gamma"
    keys = ("shape", "scale")
    power = -1.0

    def mean(self) -> Floats:
        return np.where(self.shape > 1, self.scale / (self.shape - 1), np.inf)

    def variance(self) -> Floats:
        return np.where(self.shape > 2, self.mean() ** 2 / (self.shape - 2), np.inf)

    def _standard(self, x: Floats) -> Floats:
        return self.scale / x

    def _value(self, standard: Floats) -> Floats:
        return self.scale / standard


@dataclass(frozen=True, eq=False)
class RootInverseGamma(_GammaPower):
    """A standard deviation whose square is InverseGamma(shape, scale)."""

    scale: Floats

    family = "root_inverse_gamma"
    keys = ("shape", "scale")
    power = -0.5

    def mean(self) -> Floats:
        less = self.shape - 0.5
        return np.where(less > 0, np.sqrt(self.scale / less) * np.exp(-log_half_step(less)), np.inf)

    def variance(self) -> Floats:
        less = self.shape - 1
        return np.where(less > 0, -self.scale / less * np.expm1(2 * log_half_step(less)), np.inf)

    def _standard(self, x: Floats) -> Floats:
        return self.scale / x / x

    def _value(self, standard: Floats) -> Floats:
        return np.sqrt(self.scale) / np.sqrt(standard)


@dataclass(frozen=True, eq=False)
class _GammaHump(Hump):
    """G^peak·exp(−G), where G is Gamma(shape, 1)."""

    shape: Floats
    peak: Floats

    keys = ("shape", "peak")

    def fall(self, s: Floats) -> tuple[Floats, Floats]:
        growth = np.expm1(s)
        return self.peak * (growth - s), self.peak * growth

    def curvature(self) -> Floats:
        return self.peak

    def beyond(self, s: Floats, upper: bool) -> tuple[Floats, Floats]:
        standard = self.peak * np.exp(s)
        mass, density = gamma_tail(self.shape, standard, upper), np.exp(log_gamma_kernel(self.shape, standard))
        # A tiny shape leaves much of its mass below the smallest float, where the density is a plain power.
        lost = np.exp(self.shape * (np.log(self.peak) + s) - gammaln(self.shape + 1))
        return np.where(standard < 1e-300, lost, mass), np.where(standard < 1e-300, self.shape * lost, density)
