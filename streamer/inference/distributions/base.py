"""What every distribution offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from streamer.arrays import Bools, Floats, Index, Ints
from streamer.inference.numerics.elementwise import floats, plain
from streamer.inference.numerics.roots import solve

_TRUSTED_TAIL = 1e-5


@dataclass(frozen=True, eq=False)
class Law:
    """A distribution of one or more unknowns, as parameter arrays that broadcast together."""

    family: ClassVar[str]
    keys: ClassVar[tuple[str, ...]]
    """The parameters' names in configs and records, in the order of the fields."""
    signed: ClassVar[tuple[str, ...]] = ()
    """The keys that need not be positive."""

    @property
    def parameters(self) -> dict[str, Floats]:
        return dict(zip(self.keys, vars(self).values(), strict=True))

    @property
    def streams(self) -> tuple[int, ...]:
        """The shape of the array of streams."""
        return np.broadcast(*self.parameters.values()).shape

    @property
    def proper(self) -> Bools:
        proper = np.asarray(True)
        for key, value in self.parameters.items():
            proper = proper & np.isfinite(value) & (key in self.signed or value > 0)
        return proper

    def mapped(self, change: Callable[[Floats], Floats]) -> Self:
        """The same kind of law, with `change` applied to every parameter."""
        return type(self)(*(part.mapped(change) if isinstance(part, Law) else change(part) for part in self._parts()))

    def flattened(self, streams: tuple[int, ...]) -> Self:
        """Broadcast to `streams`, then laid out in one row."""
        return self.mapped(lambda values: np.broadcast_to(values, streams).ravel())

    def __getitem__(self, index: Index) -> Self:
        """Some slots of a flattened law."""
        return self.mapped(lambda values: values[index])

    def records(self) -> list[dict[str, Any]]:
        """Each slot of a flattened law, as a summary's `posterior`."""
        records: list[dict[str, Any]] = [{"family": self.family} for _ in range(self.streams[0])]
        for key, values in self.parameters.items():
            for record, value in zip(records, plain(values), strict=True):
                record[key] = value
        return records

    def _parts(self) -> list[Any]:
        return list(vars(self).values())


class Distribution(Law, ABC):
    """The law of one number. With `upper`, a tail is P(X > x); without, P(X ≤ x)."""

    support: ClassVar[tuple[float, float]] = (-np.inf, np.inf)

    @property
    def is_discrete(self) -> bool:
        return False

    @abstractmethod
    def log_density(self, x: Floats) -> Floats:
        """For a discrete distribution, the log probability."""

    @abstractmethod
    def tail(self, x: Floats, upper: bool) -> Floats: ...

    @abstractmethod
    def log_tail(self, x: Floats, upper: bool) -> Floats: ...

    @abstractmethod
    def quantile(self, tail: Floats, upper: bool) -> Floats:
        """The inverse of `tail`, for probabilities strictly between 0 and 1."""

    @abstractmethod
    def mean(self) -> Floats: ...

    @abstractmethod
    def variance(self) -> Floats: ...

    @abstractmethod
    def mode(self) -> Floats: ...

    @abstractmethod
    def hpd(self, level: float) -> Floats:
        """A flattened law's highest-density regions, indexed [stream, interval, end] and padded with NaN."""

    def bounds(self) -> tuple[Floats, Floats]:
        """Each stream's least and greatest value, which may lie inside the family's `support`."""
        return floats(self.support[0]), floats(self.support[1])

    def below(self, x: Floats) -> Floats:
        """P(X < x)."""
        return self.tail(np.nextafter(x, -np.inf) if self.is_discrete else x, upper=False)

    def estimate(self) -> Floats:
        """The one figure that stands for this distribution in a summary."""
        return self.mean()

    def median(self) -> Floats:
        return self.quantile(floats(0.5), upper=False)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        outside = floats((1 - level) / 2)
        return self.quantile(outside, upper=False), self.quantile(outside, upper=True)


class Continuous(Distribution):
    always_doubted: ClassVar[bool] = False
    """Whether `rough_quantile` needs checking even near the middle."""

    @abstractmethod
    def log_density_slope(self, x: Floats) -> Floats: ...

    @abstractmethod
    def rough_quantile(self, tail: Floats, upper: bool) -> Floats:
        """scipy's quantile, which may be wrong or NaN in a far tail."""

    def quantile(self, tail: Floats, upper: bool) -> Floats:
        rough = np.array(self.rough_quantile(tail, upper))
        doubtful = (np.isnan(rough) | (np.minimum(tail, 1 - tail) < _TRUSTED_TAIL) | self.always_doubted).ravel()
        if doubtful.any():
            law, tails = self.flattened(rough.shape)[doubtful], np.broadcast_to(tail, rough.shape).ravel()[doubtful]
            low, high = (np.full(tails.size, end) for end in self.support)
            start = np.nan_to_num(rough.ravel()[doubtful], nan=0.5)
            rough.flat[np.flatnonzero(doubtful)] = solved_quantile(law, tails, upper, (low, high), start)
        return rough


def solved_quantile(
    law: Distribution, tail: Floats, upper: bool, within: tuple[Floats, Floats], start: Floats
) -> Floats:
    """The quantiles of a flattened continuous law, solved for in whichever tail is the smaller."""
    result = np.empty(tail.size)
    for slots, small, side in ((tail <= 0.5, tail, upper), (~(tail <= 0.5), 1 - tail, not upper)):
        result[slots] = _invert(
            law[slots], np.log(small[slots]), side, within[0][slots], within[1][slots], start[slots]
        )
    return result


def _invert(law: Distribution, log_tail: Floats, upper: bool, low: Floats, high: Floats, start: Floats) -> Floats:
    def excess(x: Floats, slots: Ints) -> tuple[Floats, Floats]:
        active = law[slots]
        reached = active.log_tail(x, upper)
        return (reached - log_tail[slots]) * (-1 if upper else 1), np.exp(active.log_density(x) - reached)

    return solve(excess, low, high, start, tolerance=1e-8)


def one_interval(lower: Floats, upper: Floats) -> Floats:
    """A region of one interval for each stream, in the layout of `hpd`."""
    return np.stack([lower, upper], axis=-1)[:, None, :]
