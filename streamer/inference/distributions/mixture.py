"""Weighted mixtures. A discrete distribution is a mixture of points."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, Self, TypeVar

import numpy as np

from streamer.arrays import Bools, Floats
from streamer.inference.distributions.base import Continuous, Distribution, Law, solved_quantile
from streamer.inference.distributions.counts import count_quantile, normal_guess
from streamer.inference.distributions.exponentiated import Exponentiated
from streamer.inference.distributions.mass import ROUNDING, likeliest, likeliest_count, likeliest_counts, likeliest_set
from streamer.inference.distributions.terrain import Terrain
from streamer.inference.numerics.elementwise import floats, log_sum, plain

L = TypeVar("L", bound=Law, covariant=True)
D = TypeVar("D", bound=Distribution, covariant=True)


@dataclass(frozen=True, eq=False)
class Point(Law):
    """All the mass at one value."""

    value: Floats

    family = "point"
    keys = signed = ("values",)


@dataclass(frozen=True, eq=False)
class Weighted(Law, Generic[L]):
    """Laws of one family, along the last axis of their parameters, with weights that sum to 1."""

    components: L
    log_weights: Floats

    family = "mixture"

    @property
    def weights(self) -> Floats:
        return np.exp(self.log_weights)

    @property
    def parameters(self) -> dict[str, Floats]:
        return {**self.components.parameters, "weights": self.weights}

    @property
    def streams(self) -> tuple[int, ...]:
        return np.broadcast_shapes(self.components.streams, self.log_weights.shape)[:-1]

    @property
    def proper(self) -> Bools:
        return np.asarray((self.components.proper & ~np.isnan(self.log_weights)).all(axis=-1))

    def flattened(self, streams: tuple[int, ...]) -> Self:
        width = self.log_weights.shape[-1]
        return self.mapped(lambda values: np.broadcast_to(values, (*streams, width)).reshape(-1, width))

    def records(self) -> list[dict[str, Any]]:
        width = self.log_weights.shape[-1]
        parts = self.components.mapped(np.ravel).records()
        return [
            {"family": self.family, "mixture": parts[slot * width : (slot + 1) * width], "weights": weights}
            for slot, weights in enumerate(plain(self.weights))
        ]

    def average(self, values: Floats) -> Floats:
        # A weight too small for a float is still positive, so it does not tame an infinite value.
        terms = np.where(np.isfinite(values), self.weights * values, values)
        return floats(np.where(self.log_weights == -np.inf, 0.0, terms).sum(axis=-1))

    def log_average(self, logs: Floats) -> Floats:
        return log_sum(np.where(self.log_weights == -np.inf, -np.inf, self.log_weights + logs))


class _Mixture(Weighted[D], Distribution):
    def log_density(self, x: Floats) -> Floats:
        return self.log_average(self.components.log_density(x[..., None]))

    def tail(self, x: Floats, upper: bool) -> Floats:
        return np.minimum(self.average(self.components.tail(x[..., None], upper)), 1.0)

    def log_tail(self, x: Floats, upper: bool) -> Floats:
        return np.minimum(self.log_average(self.components.log_tail(x[..., None], upper)), 0.0)

    def bounds(self) -> tuple[Floats, Floats]:
        start, end = self.components.bounds()
        return np.atleast_1d(start).min(axis=-1), np.atleast_1d(end).max(axis=-1)

    def mean(self) -> Floats:
        return self.average(self.components.mean())

    def variance(self) -> Floats:
        mean = self.mean()
        spread = self.average(self.components.variance() + (self.components.mean() - mean[..., None]) ** 2)
        return np.where(np.isinf(mean), np.inf, spread)


class ContinuousMixture(_Mixture[Continuous]):
    @property
    def support(self) -> tuple[float, float]:  # type: ignore[override]
        return self.components.support

    def quantile(self, tail: Floats, upper: bool) -> Floats:
        streams = np.broadcast_shapes(self.streams, tail.shape)
        law, tails = self.flattened(streams), np.broadcast_to(tail, streams).ravel()
        each = law.components.quantile(tails[:, None], upper)
        start = each[np.arange(tails.size), law.log_weights.argmax(axis=-1)]
        return solved_quantile(law, tails, upper, (each.min(axis=-1), each.max(axis=-1)), start).reshape(streams)

    def log_density_slope(self, x: Floats) -> Floats:
        logs = self.log_weights + self.components.log_density(x[..., None])
        shares = np.exp(logs - log_sum(logs)[..., None])
        return floats(np.where(shares > 0, shares * self.components.log_density_slope(x[..., None]), 0.0).sum(axis=-1))

    def mode(self) -> Floats:
        return Terrain.of(self.flattened(self.streams)).summit().reshape(self.streams)

    def hpd(self, level: float) -> Floats:
        return Terrain.of(self).region(level)


class CountMixture(_Mixture[Distribution]):
    support = (0.0, np.inf)

    @property
    def is_discrete(self) -> bool:
        return True

    def quantile(self, tail: Floats, upper: bool) -> Floats:
        return count_quantile(self, tail, upper, partial(normal_guess, self))

    def mode(self) -> Floats:
        return likeliest_count(self)

    def hpd(self, level: float) -> Floats:
        return likeliest_counts(self, level)


class Discrete(Weighted[Point], Distribution):
    """The values keep the order in which they were given, and may repeat. All streams share them."""

    family = "discrete"

    @property
    def is_discrete(self) -> bool:
        return True

    def records(self) -> list[dict[str, Any]]:
        rows = zip(plain(self.components.value), plain(self.weights), strict=True)
        return [{"family": self.family, "values": values, "weights": weights} for values, weights in rows]

    def log_density(self, x: Floats) -> Floats:
        return self._log_mass(self.components.value == x[..., None])

    def tail(self, x: Floats, upper: bool) -> Floats:
        return np.exp(self.log_tail(x, upper))

    def log_tail(self, x: Floats, upper: bool) -> Floats:
        return self._log_mass((self.components.value > x[..., None]) == upper)

    def quantile(self, tail: Floats, upper: bool) -> Floats:
        values, mass = self._table()
        if upper:
            from_value = np.cumsum(mass[..., ::-1], axis=-1)[..., ::-1]
            passed = from_value[..., 1:] > tail[..., None] * (1 + ROUNDING)
        else:
            passed = np.cumsum(mass, axis=-1)[..., :-1] < tail[..., None] * (1 - ROUNDING)
        return floats(values[passed.sum(axis=-1)])

    def bounds(self) -> tuple[Floats, Floats]:
        possible = np.where(self.log_weights > -np.inf, self.components.value, np.nan)
        return np.fmin.reduce(possible, axis=-1), np.fmax.reduce(possible, axis=-1)

    def mean(self) -> Floats:
        return self.average(self.components.value)

    def variance(self) -> Floats:
        return self.average((self.components.value - self.mean()[..., None]) ** 2)

    def mode(self) -> Floats:
        return likeliest(*self._table())

    def hpd(self, level: float) -> Floats:
        """Each chosen value is an interval of no width."""
        values, mass = self._table()
        chosen = np.sort(np.where(likeliest_set(mass, level), values, np.nan), axis=-1)
        chosen = chosen[:, : np.isfinite(chosen).sum(axis=-1).max(initial=1)]
        return np.stack([chosen, chosen], axis=-1)

    def _log_mass(self, among: Bools) -> Floats:
        return np.minimum(log_sum(np.where(among, self.log_weights, -np.inf)), 0.0)

    def _table(self) -> tuple[Floats, Floats]:
        """The distinct values in order, and each stream's probabilities of them."""
        given = self.components.value.ravel()[: self.log_weights.shape[-1]]
        order = np.argsort(given)
        values, firsts = np.unique(given[order], return_index=True)
        return values, np.add.reduceat(self.weights[..., order], firsts, axis=-1)


def mixed(components: Distribution, log_weights: Floats) -> Distribution:
    """The mixture of the distributions that lie along the last axis of `components`."""
    if isinstance(components, Exponentiated):
        return Exponentiated(mixed(components.logarithm, log_weights))
    if isinstance(components, Continuous):
        return ContinuousMixture(components, log_weights)
    return CountMixture(components, log_weights)
