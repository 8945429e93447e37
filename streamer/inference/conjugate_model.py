"""The `Model` of any family under any of its priors."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from streamer.arrays import Bools, Floats
from streamer.inference import bayes
from streamer.inference.distributions.base import Distribution, Law
from streamer.inference.distributions.mixture import Discrete, Weighted
from streamer.inference.families.base import Family
from streamer.inference.model import Estimate, Model, S, Side
from streamer.inference.numerics.elementwise import floats
from streamer.inference.summaries import FIGURES, describe, describe_predictive
from streamer.inference.values import LARGEST, SMALLEST

_CELLS_AT_ONCE = 16_384
"""Streams times components. Blocks of this size bound the memory in use, and stay in the processor's cache."""
_MOST_PREDICTED = 1e15

quietly = np.errstate(all="ignore")
"""The formulas compute both arms of a choice and let infinities through on purpose."""


class ConjugateModel(Model[S]):
    def __init__(self, family: Family[S, Any], prior: Law) -> None:
        self.family = family
        self.prior = prior
        self.statistics = family.statistics
        self.quantities = family.quantities
        self.extent_key = family.extent_key
        self._block = max(_CELLS_AT_ONCE // (prior.log_weights.shape[-1] if isinstance(prior, Weighted) else 1), 16)

    def faults(self, value: Floats, extent: Floats) -> Iterator[tuple[Bools, str]]:
        """Each observation is marked for its first fault only."""
        sound = np.ones(value.shape, dtype=bool)
        for faulty, words in self.family.faults(value, extent):
            yield faulty & sound, words
            sound &= ~faulty
        if isinstance(self.prior, Discrete):
            yield self._ruled_out(self.prior, value, extent) & sound, "has no probability under the discrete prior"

    def observe(self, value: Floats, extent: Floats) -> S:
        return self.family.observe(value, extent)

    @quietly
    def check_limit(self, quantity: str, limit: float, *, point_null: bool) -> None:
        start, end = self.family.marginal(self.family.jeffreys, quantity).support
        if not start < limit < end:
            bounds = f"above {start:g}" if end == np.inf else f"strictly between {start:g} and {end:g}"
            raise ValueError(f"a limit on the {quantity} must be {bounds}, not {limit:g}")
        if abs(limit) > LARGEST or limit - start < SMALLEST:
            raise ValueError(f"the limit {limit:g} is too {'large' if abs(limit) > 1 else 'small'} to compute with")
        if point_null and not self.prior.proper.all():
            raise ValueError(
                f"'!=' needs a proper prior as its alternative, and this one is improper for {self.family.title}; "
                f"give a prior with {', '.join(self.family.conjugate.keys)}"
            )

    def check_predict(self, size: float) -> None:
        if not SMALLEST <= size <= _MOST_PREDICTED:
            raise ValueError(f"the amount to predict must be positive and at most {_MOST_PREDICTED:g}, not {size:g}")
        if self.extent_key != "exposure" and size != int(size):
            raise ValueError(f"the {self.extent_key or 'observations'} to predict must be a whole number, not {size:g}")

    def posterior(self, statistics: S) -> Law:
        return bayes.posterior(self.family, self.prior, statistics)

    @quietly
    def tail(self, statistics: S, quantity: str, side: Side, limit: float) -> Floats:
        def of_block(block: S) -> Floats:
            posterior = self.posterior(block)
            law = bayes.marginal(self.family, posterior, quantity)
            tail = law.tail(floats(limit), upper=True) if side == ">" else law.below(floats(limit))
            return np.where(posterior.proper, tail, np.nan)

        return self._in_blocks(of_block, statistics)

    @quietly
    def log_evidence(self, statistics: S, quantity: str, side: Side, limit: float) -> Floats:
        return self._in_blocks(lambda block: self.family.log_evidence(block, quantity, side == ">", limit), statistics)

    @quietly
    def log_bayes_factor(self, statistics: S, quantity: str, null: float) -> Floats:
        def of_block(block: S) -> Floats:
            factor = bayes.log_bayes_factor(self.family, self.prior, block, quantity, null)
            return np.where(self.prior.proper, factor, np.nan)

        return self._in_blocks(of_block, statistics)

    @quietly
    def mean(self, statistics: S, quantity: str) -> Floats:
        return self._figures(statistics, quantity, 1, lambda law: [law.estimate()])[:, 0]

    @quietly
    def estimate(self, statistics: S, quantity: str, level: float) -> Estimate:
        return Estimate(*self._figures(statistics, quantity, 3, lambda law: [law.estimate(), *law.interval(level)]).T)

    @quietly
    def summarise(self, statistics: S, level: float, predict: float | None) -> list[dict[str, Any]]:
        summaries = []
        for block in self._blocks(statistics):
            proper, posterior = self._proper_posteriors(block)
            described = self._summaries(posterior, level, predict) if proper.any() else []
            if not proper.all():
                remaining = iter(described)
                described = [next(remaining) if known else self._blank(predict) for known in proper.tolist()]
            summaries += described
        return summaries

    def _figures(self, statistics: S, quantity: str, width: int, of: Callable[[Distribution], list[Floats]]) -> Floats:
        """A row for each stream, with NaN for what is undefined or infinite."""

        def of_block(block: S) -> Floats:
            proper, posterior = self._proper_posteriors(block)
            figures = np.full((proper.size, width), np.nan)
            if proper.any():
                figures[proper] = np.stack(of(self._marginal(posterior, quantity)), axis=-1)
            return np.where(np.isfinite(figures), figures, np.nan)

        return self._in_blocks(of_block, statistics)

    def _summaries(self, posterior: Law, level: float, predict: float | None) -> list[dict[str, Any]]:
        first, others = self.quantities[0], self.family.also_summarised
        figures = {quantity: describe(self._marginal(posterior, quantity), level) for quantity in {first, *others}}
        rows = zip(posterior.records(), figures[first], strict=True)
        summaries = [{"quantity": first, "posterior": record, **described} for record, described in rows]
        extras = {quantity: figures[quantity] for quantity in others}
        if predict is not None:
            law = bayes.predictive(self.family, posterior, predict)
            extras["predictive"] = describe_predictive(law.flattened(posterior.streams), level)
        for key, column in extras.items():
            for summary, fields in zip(summaries, column, strict=True):
                summary[key] = fields
        return summaries

    def _blank(self, predict: float | None) -> dict[str, Any]:
        blank: dict[str, Any] = {"quantity": self.quantities[0], "posterior": None, **dict.fromkeys(FIGURES)}
        blank.update({quantity: dict.fromkeys(FIGURES) for quantity in self.family.also_summarised})
        if predict is not None:
            blank["predictive"] = dict.fromkeys(("mean", "sd", "interval"))
        return blank

    def _marginal(self, posterior: Law, quantity: str) -> Distribution:
        return bayes.marginal(self.family, posterior, quantity).flattened(posterior.streams)

    def _proper_posteriors(self, statistics: S) -> tuple[Bools, Law]:
        posterior = self.posterior(statistics)
        posterior = posterior.flattened(posterior.streams)
        proper = posterior.proper
        return proper, posterior[proper]

    @quietly
    def _ruled_out(self, prior: Discrete, value: Floats, extent: Floats) -> Bools:
        # Only a value at the edge of the support can rule data out.
        values = np.where(prior.log_weights > -np.inf, prior.components.value, np.nan)
        start, end = self.family.conjugate.support
        if prior.streams or ((values > start) & (values < end)).any():
            return np.zeros(value.shape, dtype=bool)
        return np.isneginf(bayes.log_fit(self.family, prior, self.observe(value, extent)))

    def _blocks(self, statistics: S) -> list[S]:
        size = statistics.columns[0].size
        if size <= self._block or self.prior.streams or statistics.columns[0].ndim != 1:
            return [statistics]
        return [statistics[first : first + self._block] for first in range(0, size, self._block)]

    def _in_blocks(self, compute: Callable[[S], Floats], statistics: S) -> Floats:
        results = [compute(block) for block in self._blocks(statistics)]
        return results[0] if len(results) == 1 else np.concatenate(results)
