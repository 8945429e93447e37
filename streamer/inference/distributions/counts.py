"""What distributions of counts have in common."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from streamer.arrays import Bools, Floats, Ints
from streamer.inference.distributions.base import Distribution
from streamer.inference.distributions.mass import ROUNDING, likeliest_counts
from streamer.inference.numerics.elementwise import floats, patched
from streamer.inference.numerics.roots import first_whole


class Count(Distribution):
    """A distribution on the whole numbers from 0 to `largest`."""

    support = (0.0, np.inf)

    @abstractmethod
    def _log_mass(self, count: Floats) -> Floats:
        """For counts from 0 to `largest`."""

    @abstractmethod
    def _tail(self, count: Floats, upper: bool, in_logs: bool) -> Floats:
        """For counts from 0 to below `largest`, in a flattened law."""

    @property
    def is_discrete(self) -> bool:
        return True

    def largest(self) -> Floats:
        return floats(np.inf)

    def bounds(self) -> tuple[Floats, Floats]:
        return floats(0.0), self.largest()

    def log_density(self, x: Floats) -> Floats:
        possible = (x >= 0) & (x <= self.largest()) & (x == np.floor(x)) & np.isfinite(x)
        return np.where(possible, self._log_mass(x), -np.inf)

    def tail(self, x: Floats, upper: bool) -> Floats:
        return self._any_tail(x, upper, in_logs=False)

    def log_tail(self, x: Floats, upper: bool) -> Floats:
        return self._any_tail(x, upper, in_logs=True)

    def quantile(self, tail: Floats, upper: bool) -> Floats:
        return count_quantile(self, tail, upper, self._guess)

    def hpd(self, level: float) -> Floats:
        return likeliest_counts(self, level)

    def _guess(self, tail: Floats, upper: bool) -> Floats:
        return normal_guess(self, tail, upper)

    def _any_tail(self, x: Floats, upper: bool, in_logs: bool) -> Floats:
        count = np.floor(x)
        certain = floats(np.broadcast_to((count < 0) == upper, np.broadcast_shapes(self.streams, count.shape)))

        def within(count: Floats, *parameters: Floats) -> Floats:
            return type(self)(*parameters)._tail(count, upper, in_logs)

        inside = (count >= 0) & (count < self.largest())
        return patched(np.log(certain) if in_logs else certain, inside, within, count, *self.parameters.values())


def normal_guess(law: Distribution, tail: Floats, upper: bool) -> Floats:
    return floats(law.mean() + np.sqrt(law.variance()) * ndtri(tail) * (-1 if upper else 1))


def count_quantile(law: Distribution, tail: Floats, upper: bool, guess: Callable[[Floats, bool], Floats]) -> Floats:
    """The least count whose lower tail reaches `tail`, or whose upper tail is down to it."""
    streams = np.broadcast_shapes(law.streams, tail.shape)
    flat, tails = law.flattened(streams), np.broadcast_to(tail, streams).ravel()

    def reached(count: Floats, slots: Ints) -> Bools:
        mass = flat[slots].tail(count, upper)
        return ~(mass > tails[slots] * (1 + ROUNDING) if upper else mass < tails[slots] * (1 - ROUNDING))

    start = np.round(np.broadcast_to(guess(tail, upper), streams).ravel())
    return first_whole(reached, start, np.full(tails.size, np.inf)).reshape(streams)


def single_mode(peak: Floats) -> Floats:
    """The mode of probabilities that rise up to ⌊peak⌋. A whole `peak` ties with the count before it, giving NaN."""
    tied = (peak > 0.5) & (np.abs(peak - np.round(peak)) <= 4 * np.spacing(peak))
    return np.where(tied, np.nan, np.maximum(np.floor(peak), 0.0))
