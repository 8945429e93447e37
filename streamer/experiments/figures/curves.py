"""Posteriors on an axis where they are smooth and unbounded: the logit, the logarithm or the value itself.

A curve's parameters end in an axis of length 1, along which nodes and knots are laid out.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from streamer.arrays import Floats
from streamer.experiments.figures.panels import panels
from streamer.inference.distributions.base import Distribution, Law
from streamer.inference.distributions.beta import Beta
from streamer.inference.distributions.gamma import Gamma, InverseGamma
from streamer.inference.distributions.mixture import ContinuousMixture
from streamer.inference.distributions.normal import Normal, StudentT

Axis = Literal["logit", "log", "value"]

_STEPS = np.array([1, 2, 3.2, 4.7, 7, 12, 20, 32])
_KNOTS = np.concatenate([-_STEPS, [0], _STEPS])
_NEAR_KNOTS = _KNOTS[np.abs(_KNOTS) <= 12]
_NEARLY_NORMAL = 4.0
"""With a reach this short, nothing lies beyond the near knots."""
_NEGLIGIBLE = 25.0
"""Tails are followed until they have fallen by this many powers of e."""
_FURTHEST = 1e60
_LARGEST_EXPONENT = 600.0


@dataclass(frozen=True, eq=False)
class Curve(Law, ABC):
    @property
    @abstractmethod
    def axis(self) -> Axis: ...

    @abstractmethod
    def height(self, y: Floats) -> Floats:
        """The density up to a factor. It is written about its peak, so that a billion subjects cost no digits."""

    @abstractmethod
    def knots(self) -> Floats: ...

    def recentred(self) -> Self:
        """Each test's arms moved together towards 0, where floats are finest, if only differences matter."""
        return self

    def area(self) -> Floats:
        y, weights = panels(self.knots())
        return np.asarray((self.height(y) * weights).sum(axis=-1, keepdims=True))


@dataclass(frozen=True, eq=False)
class _LogitBeta(Curve):
    alpha: Floats
    beta: Floats

    @property
    def axis(self) -> Axis:
        return "logit"

    def height(self, y: Floats) -> Floats:
        small, total = np.minimum(self.alpha, self.beta), self.alpha + self.beta
        # Mirrored so that the peak is at or below ½, where the two terms do not cancel.
        offset = (y - np.log(self.alpha / self.beta)) * np.copysign(1.0, self.beta - self.alpha)
        bend = np.log1p(small / total * np.expm1(offset))
        if offset.max() > _LARGEST_EXPONENT:
            # Out there the bend is a straight line, and its exponential overflows.
            bend = np.where(offset > _LARGEST_EXPONENT, offset + np.log(small / total), bend)
        return np.exp(small * offset - total * bend)

    def knots(self) -> Floats:
        # A shape below 1 lengthens a tail, but the density still bends where it would at 1.
        alpha, beta = np.maximum(self.alpha, 1.0), np.maximum(self.beta, 1.0)
        least = float(np.minimum(self.alpha, self.beta).min())
        return _knots(np.log(alpha / beta), np.sqrt(1 / alpha + 1 / beta), _NEGLIGIBLE / min(least, math.sqrt(least)))


@dataclass(frozen=True, eq=False)
class _LogGamma(Curve):
    """With `sign` −1, the logarithm of an inverse gamma."""

    shape: Floats
    rate: Floats
    sign: Floats

    @property
    def axis(self) -> Axis:
        return "log"

    def height(self, y: Floats) -> Floats:
        offset = self.sign * y - np.log(self.shape / self.rate)
        return np.exp(self.shape * (offset - np.expm1(offset)))

    def knots(self) -> Floats:
        shape = np.maximum(self.shape, 1.0)
        scale = 1 / np.sqrt(shape)
        decay = np.where(self.sign < 0, _tail_of_mean(self.shape), self.shape)
        return _knots(self.sign * np.log(shape / self.rate), scale, _NEGLIGIBLE / (decay * scale).min())


@dataclass(frozen=True, eq=False)
class _Student(Curve):
    loc: Floats
    scale: Floats
    df: Floats

    @property
    def axis(self) -> Axis:
        return "value"

    def height(self, y: Floats) -> Floats:
        return np.exp(-(self.df + 1) / 2 * np.log1p(((y - self.loc) / self.scale) ** 2 / self.df))

    def knots(self) -> Floats:
        reach = np.sqrt(self.df * np.expm1(2 * _NEGLIGIBLE / _tail_of_mean(self.df)))
        return _knots(self.loc, self.scale, reach.max())

    def recentred(self) -> Self:
        tests = len(self.loc)
        narrowest = self.loc.reshape(tests, -1)[np.arange(tests), self.scale.reshape(tests, -1).argmin(axis=1)]
        return replace(self, loc=(self.loc.T - narrowest).T)


@dataclass(frozen=True, eq=False)
class _Blend(Curve):
    components: Curve
    factors: Floats

    @property
    def axis(self) -> Axis:
        return self.components.axis

    def height(self, y: Floats) -> Floats:
        return np.asarray((self.factors * self.components.height(y[..., None, :])).sum(axis=-2))

    def knots(self) -> Floats:
        knots = self.components.knots()
        return knots.reshape(*knots.shape[:-2], -1)

    def recentred(self) -> Self:
        return replace(self, components=self.components.recentred())


def curve_of(law: Distribution) -> Curve:
    """`law` is proper, and all its parameters have the same shape."""
    if isinstance(law, ContinuousMixture):
        components = curve_of(law.components)
        return _Blend(components, law.weights[..., None] / components.area())
    first, second, *rest = (values[..., None] for values in law.parameters.values())
    if isinstance(law, Beta):
        return _LogitBeta(first, second)
    if isinstance(law, Gamma | InverseGamma):
        return _LogGamma(first, second, np.full(first.shape, law.power))
    if isinstance(law, StudentT):
        return _Student(first, second, *rest)
    if isinstance(law, Normal):
        # With this many degrees of freedom, Student's t is the normal to the last digit.
        return _Student(first, second, np.full(first.shape, 1e30))
    raise TypeError(f"arms with a {law.family} posterior cannot be compared")


def value_per_unit(axis: Axis, y: Floats) -> Floats | float:
    """The slope of the value along the axis."""
    if axis == "logit":
        return np.asarray(0.5 / (1 + np.cosh(y)))
    return np.exp(np.minimum(y, _LARGEST_EXPONENT)) if axis == "log" else 1.0


def _tail_of_mean(power: Floats) -> Floats:
    """An expected loss weighs a tail by its value, which costs one power."""
    return np.where(power > 1, power - 1, power)


def _knots(centre: Floats, scale: Floats, reach: float) -> Floats:
    """`reach` is how many scales out the tails still matter."""
    furthest = min(reach, _FURTHEST)
    if furthest <= _STEPS[-1]:
        return np.asarray(centre + scale * (_NEAR_KNOTS if furthest <= _NEARLY_NORMAL else _KNOTS))
    ladder = _STEPS[-1] * np.exp2(np.arange(1, math.log2(furthest / _STEPS[-1]) + 1))
    return np.asarray(centre + scale * np.concatenate([_KNOTS, ladder, -ladder]))
