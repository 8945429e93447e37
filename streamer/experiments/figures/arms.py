"""The figures of a batch of tests. Arrays are indexed [test, arm], the control is first, and NaN is undefined."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy.special import betainc, betaincinv

from streamer.arrays import Floats, Ints
from streamer.experiments.figures.curves import curve_of
from streamer.experiments.figures.lift import positive_lift, signed_lift
from streamer.experiments.figures.ranking import Ranking, rank
from streamer.inference import ModelError, bayes
from streamer.inference.conjugate_model import ConjugateModel, quietly
from streamer.inference.distributions.base import Distribution
from streamer.inference.distributions.beta import Beta
from streamer.inference.distributions.exponentiated import Exponentiated
from streamer.inference.distributions.mixture import Discrete, Weighted
from streamer.inference.numerics.elementwise import plain
from streamer.inference.statistics import Statistics

Better = Literal["higher", "lower"]

_ARM_PAIRS_AT_ONCE = 256
"""The work for a test grows with the square of its arms. Blocks of this size stay in the processor's cache."""
_LIFTS_AT_ONCE = 96


def check_comparable(model: ConjugateModel[Any]) -> None:
    if isinstance(model.prior, Discrete):
        raise ModelError("an experiment takes a conjugate prior, not one with values and weights", ("prior",))


class Figures:
    """Every figure but the estimate is computed when it is first read."""

    @quietly
    def __init__(
        self, model: ConjugateModel[Any], statistics: Statistics, better: Better = "higher", level: float = 0.95
    ) -> None:
        check_comparable(model)
        self._shape = statistics.columns[0].shape
        self._sign = 1 if better == "higher" else -1
        self._tails = np.array([(1 - level) / 2, (1 + level) / 2])
        self._level = level
        posterior = model.posterior(statistics)
        law = bayes.marginal(model.family, posterior, model.quantities[0])
        self._is_logarithmic = isinstance(law, Exponentiated)
        law = law.logarithm if isinstance(law, Exponentiated) else law
        self._law: Distribution = (
            law.flattened(self._shape) if isinstance(law, Weighted) else law.mapped(np.ndarray.ravel)
        )
        self._proper = posterior.proper
        self._all_proper = bool(self._proper.all())
        if not self._all_proper:
            # Any proper law will do in their place, since every figure that it touches is masked.
            proper = np.broadcast_to(self._proper, self._shape).ravel()
            self._law = self._law.mapped(lambda values: np.where(proper, values.T, 2.0).T)
        means = self._law.mean().reshape(self._shape)
        self._means = np.where(self._proper & np.isfinite(means), means, np.nan)
        self.estimate: Floats = np.exp(self._means) if self._is_logarithmic else self._means

    @cached_property
    @quietly
    def interval(self) -> Floats:
        """Indexed [test, arm, end]."""
        ends = _equal_tails(self._law, self._tails, self._level).reshape(*self._shape, 2)
        ends = ends if self._all_proper else np.where(self._proper[..., None], ends, np.nan)
        return np.exp(ends) if self._is_logarithmic else ends

    @cached_property
    @quietly
    def ranking(self) -> Ranking:
        tests, arms = self._shape
        size = max(_ARM_PAIRS_AT_ONCE // arms**2, 1)
        parts = [self._rank(first, min(first + size, tests)) for first in range(0, tests, size)]
        best, beats, loss = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        beats[:, 0] = np.nan
        if self._is_logarithmic:
            # The median's posterior has no mean, so the loss is carried back from the logarithm as the estimate is.
            loss = self._sign * self.estimate * np.expm1(self._sign * loss)
        if not self._all_proper:
            best = np.where(self._proper.all(axis=1, keepdims=True), best, np.nan)
            beats = np.where(self._proper & self._proper[:, :1], beats, np.nan)
        return Ranking(best, beats, loss)

    @cached_property
    @quietly
    def lift(self) -> Floats:
        """The median and the interval's two ends, indexed [test, arm, figure]."""
        is_defined = np.broadcast_to(self._proper & self._proper[:, :1], self._shape).copy()
        is_defined[:, 0] = False
        if self._is_signed:
            # A ratio to what may be zero says nothing.
            is_defined &= np.sign(self.interval[:, :1]).prod(axis=-1) > 0
        treatments = np.flatnonzero(is_defined)
        lift = np.full((is_defined.size, 3), np.nan)
        for first in range(0, len(treatments), _LIFTS_AT_ONCE // 3):
            chosen = treatments[first : first + _LIFTS_AT_ONCE // 3]
            lift[chosen] = self._lifts(chosen)
        return lift.reshape(*self._shape, 3)

    def records(self) -> list[list[dict[str, Any]]]:
        """For each test and arm, the figures of an experiment record, with None for the undefined and infinite."""
        columns = {
            "estimate": self.estimate,
            "interval": self.interval,
            **self.ranking._asdict(),
            "relative_lift": self.lift[..., 0],
            "relative_lift_interval": self.lift[..., 1:],
        }
        return [
            [dict(zip(columns, map(_unless_blank, arm), strict=True)) for arm in zip(*test, strict=True)]
            for test in zip(*map(plain, columns.values()), strict=True)
        ]

    @property
    def _is_signed(self) -> bool:
        return self._law.support[0] < 0 and not self._is_logarithmic

    def _rank(self, first: int, last: int) -> Ranking:
        arms = self._shape[1]
        law = self._law.mapped(lambda values: values[first * arms : last * arms].reshape(-1, arms, *values.shape[1:]))
        return rank(curve_of(law), self._means[first:last], self._sign)

    def _lifts(self, treatments: Ints) -> Floats:
        slots = np.repeat(treatments, 3)
        pairs = curve_of(self._law[np.stack([slots - slots % self._shape[1], slots], axis=1)])
        probability = np.tile([0.5, *self._tails], len(treatments))
        if self._is_signed:
            return signed_lift(pairs, self._law[slots], probability).reshape(-1, 3)
        return positive_lift(pairs, probability).reshape(-1, 3)


def _equal_tails(law: Distribution, tails: Floats, level: float) -> Floats:
    if isinstance(law, Beta):
        # scipy's quantile is several times quicker than a solve, and right except at scattered points.
        alpha, beta = law.alpha[:, None], law.beta[:, None]
        ends = betaincinv(alpha, beta, tails)
        if np.abs(betainc(alpha, beta, ends) - tails).max() < 1e-9 * tails[0]:
            return np.asarray(ends)
    return np.stack(law.interval(level), axis=-1)


def _unless_blank(figure: object) -> object:
    return None if figure == [None, None] else figure
