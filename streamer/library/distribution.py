"""A distribution under scipy's names."""

from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from streamer.arrays import Bools, Floats
from streamer.inference.conjugate_model import quietly
from streamer.inference.distributions import base
from streamer.inference.numerics.elementwise import floats
from streamer.library import display
from streamer.library.bulk import collector_paused
from streamer.library.checks import Figure, figure, fraction, numbers, probabilities, which
from streamer.library.errors import ImproperError


class Distribution:
    """The distribution of one number, for one stream or an array of them. Arguments broadcast against the streams.

    It comes from a belief's `about` or `predict`. No method returns NaN: one with no answer raises `UndefinedError`.
    """

    _law: base.Distribution
    _proper: Bools

    def __init__(self, law: base.Distribution, proper: Bools) -> None:
        vars(self).update(_law=law, _proper=proper)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} is immutable")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} is immutable")

    @property
    def streams(self) -> tuple[int, ...]:
        """The shape of the array of streams, which is () for one stream."""
        return self._proper.shape

    @property
    def is_proper(self) -> bool | Bools:
        return self._proper.copy() if self.streams else bool(self._proper)

    @property
    def is_discrete(self) -> bool:
        return self._law.is_discrete

    @property
    def family(self) -> str:
        return self._described.family

    @property
    def parameters(self) -> dict[str, Figure]:
        """By the names that a prior takes. In a mixture or a discrete distribution, the last axis is the component."""
        self._require_proper()
        law = self._described
        named = law.flattened(self.streams).parameters.items()
        return {key: figure(values.reshape(self.streams + values.shape[1:]), key) for key, values in named}

    @quietly
    def logpdf(self, x: ArrayLike) -> Figure:
        """The log density, or for a discrete distribution the log probability."""
        return self._figure(self._usable.log_density(numbers(x, "x")), "density")

    @quietly
    def pdf(self, x: ArrayLike) -> Figure:
        """The density, or for a discrete distribution the probability."""
        return figure(np.exp(floats(self.logpdf(x))), "density")

    logpmf = logpdf
    pmf = pdf

    @quietly
    def cdf(self, x: ArrayLike) -> Figure:
        """P(X ≤ x)."""
        return self._figure(self._usable.tail(numbers(x, "x"), upper=False), "probability")

    @quietly
    def sf(self, x: ArrayLike) -> Figure:
        """P(X > x), with its own digits however small it is."""
        return self._figure(self._usable.tail(numbers(x, "x"), upper=True), "probability")

    @quietly
    def logcdf(self, x: ArrayLike) -> Figure:
        return self._log_tail(numbers(x, "x"), upper=False)

    @quietly
    def logsf(self, x: ArrayLike) -> Figure:
        return self._log_tail(numbers(x, "x"), upper=True)

    @quietly
    def ppf(self, q: ArrayLike) -> Figure:
        """The least x whose `cdf` is at least q."""
        return self._quantile(probabilities(q, "q"), upper=False)

    @quietly
    def isf(self, q: ArrayLike) -> Figure:
        """The least x whose `sf` is at most q."""
        return self._quantile(probabilities(q, "q"), upper=True)

    @quietly
    def support(self) -> tuple[Figure, Figure]:
        start, end = self._usable.bounds()
        return self._figure(start, "support"), self._figure(end, "support")

    @quietly
    def mean(self) -> Figure:
        return self._figure(self._usable.mean(), "mean", "the tails are too heavy")

    @quietly
    def var(self) -> Figure:
        return self._figure(self._usable.variance(), "variance", "the tails are too heavy")

    @quietly
    def std(self) -> Figure:
        return figure(np.sqrt(floats(self.var())), "standard deviation")

    @quietly
    def median(self) -> Figure:
        return self._figure(self._usable.median(), "median")

    @quietly
    def mode(self) -> Figure:
        return self._figure(self._usable.mode(), "single mode", "the density is highest at more than one point")

    @quietly
    def interval(self, confidence: float = 0.95) -> tuple[Figure, Figure]:
        """The equal-tailed interval."""
        lower, upper = self._usable.interval(fraction(confidence, "confidence"))
        return self._figure(lower, "interval"), self._figure(upper, "interval")

    @quietly
    def hpd(self, confidence: float = 0.95) -> list[Any]:
        """The highest-density region as a list of (lower, upper), or a list of those with one for each stream."""
        padded = self._usable.flattened(self.streams).hpd(fraction(confidence, "confidence"))
        figure(padded[:, 0, :].max(axis=-1).reshape(self.streams), "highest-density region")
        counts = (~np.isnan(padded[:, :, 0])).sum(axis=-1).tolist()
        with collector_paused():
            regions = [list(map(tuple, row[:count])) for row, count in zip(padded.tolist(), counts, strict=True)]
        return regions if self.streams else regions[0]

    def rvs(
        self, size: int | tuple[int, ...] | None = None, random_state: int | np.random.Generator | None = None
    ) -> Figure:
        """Random draws. As in scipy, `size` is the shape of the result, and ends with that of the streams."""
        uniform = np.random.default_rng(random_state).random(self.streams if size is None else size)
        return self.isf(1 - uniform)

    @quietly
    def __repr__(self) -> str:
        return display.text(self.family, self._law, self._proper)

    @quietly
    def _repr_html_(self) -> str:
        return display.table(repr(self), self._law, self._proper)

    @property
    def _described(self) -> base.Law:
        return self._law

    @property
    def _usable(self) -> base.Distribution:
        self._require_proper()
        return self._law

    def _require_proper(self) -> None:
        if not self._proper.all():
            raise ImproperError(f"the distribution is improper{which(~self._proper)}: give more data or a proper prior")

    def _figure(self, values: Floats, name: str, *cause: str) -> Figure:
        if self.streams:
            values = np.broadcast_to(values, np.broadcast_shapes(values.shape, self.streams))
        return figure(values, name, *cause)

    def _log_tail(self, x: Floats, upper: bool) -> Figure:
        direct = self._usable.log_tail(x, upper)
        # Near certainty the logarithm is minus the other tail, whose digits the direct form has rounded away.
        return self._figure(np.where(direct > -0.1, np.log1p(-self._law.tail(x, not upper)), direct), "probability")

    def _quantile(self, tail: Floats, upper: bool) -> Figure:
        law = self._usable
        at_zero, at_one = law.bounds()[::-1] if upper else law.bounds()
        inside = law.quantile(np.where((tail > 0) & (tail < 1), tail, 0.5), upper)
        return self._figure(np.where(tail == 0, at_zero, np.where(tail == 1, at_one, inside)), "quantile")
