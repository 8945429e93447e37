"""The mode and highest-density region of a mixture, whose density may have several peaks.

The density is cut at its turning points into slopes that only rise or only fall. Each slope crosses a given height at
most once, and the region is everything above the height that leaves the wanted mass.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.inference.numerics.elementwise import floats
from streamer.inference.numerics.roots import solve

if TYPE_CHECKING:
    from streamer.inference.distributions.mixture import ContinuousMixture

_LANDMARKS = np.array([1e-5, 0.02, 0.5, 0.98, 1 - 2e-5]) + 1e-5
_BETWEEN = np.arange(8) / 8
_LEVEL = 1e-11
"""Log densities this close are level with each other."""


@dataclass(frozen=True)
class Terrain:
    law: "ContinuousMixture"
    turns: Floats
    """For each stream, in order: the start of the support, the turning points, then the end as often as it takes."""
    heights: Floats
    """The log density at each turn."""

    @classmethod
    def of(cls, law: "ContinuousMixture") -> Self:
        knots = _knots(law)
        rising = np.stack([law.log_density_slope(knot) > 0 for knot in knots.T], axis=-1)
        changes = rising[:, 1:] != rising[:, :-1]
        stream, gap = np.nonzero(changes)
        sign = np.where(rising[stream, gap], -1.0, 1.0)
        low, high = knots[stream, gap], knots[stream, gap + 1]

        def steepness(x: Floats, slots: Ints) -> tuple[Floats, None]:
            return sign[slots] * law[stream[slots]].log_density_slope(x) * (high - low)[slots], None

        turns = np.full((len(knots), changes.sum(axis=-1).max(initial=0) + 2), law.support[1])
        turns[:, 0] = law.support[0]
        turns[stream, changes.cumsum(axis=-1)[stream, gap]] = solve(steepness, low, high, low / 2 + high / 2, 1e-11)
        return cls(law, turns, law.log_density(turns.T).T)

    def summit(self) -> Floats:
        """The highest point, or NaN where two are equally high."""
        top = self.heights >= self.heights.max(axis=-1, keepdims=True) - _LEVEL
        first, last = np.where(top, self.turns, np.inf).min(axis=-1), np.where(top, self.turns, -np.inf).max(axis=-1)
        return np.where(first == last, first, np.nan)

    def region(self, level: float) -> Floats:
        lower, upper = self.law.interval(level)
        start = (self.law.log_density(lower) + self.law.log_density(upper)) / 2
        # Each search for the crossings starts from the last one's answer, and the first from the central interval.
        crossings = np.where(self.heights[:, 1:] > self.heights[:, :-1], lower[:, None], upper[:, None])

        def excess(height: Floats, slots: Ints) -> tuple[Floats, Floats]:
            part = Terrain(self.law[slots], self.turns[slots], self.heights[slots])
            crossings[slots] = part._crossings(height, crossings[slots])
            outside, growth = part._mass_below(height, crossings[slots])
            return np.log(outside / (1 - level)), growth / outside

        top = self.heights.max(axis=-1)
        flat = top <= self.heights.min(axis=-1) + _LEVEL
        start = np.nan_to_num(np.minimum(start, top - 1e-3))
        height = solve(excess, np.full_like(top, -2000.0), np.minimum(top, 2000.0), np.clip(start, -2000, 2000), 1e-7)
        region = self._intervals(height, self._crossings(height, crossings))
        region[flat] = np.nan
        region[flat, 0, 0], region[flat, 0, 1] = lower[flat], upper[flat]
        return region

    def _crossings(self, height: Floats, guesses: Floats) -> Floats:
        """Where each slope passes `height`, or NaN if it does not."""
        above = self.heights >= height[:, None]
        stream, slope = np.nonzero(above[:, 1:] != above[:, :-1])
        sign = np.where(above[stream, slope], -1.0, 1.0)
        low, high, guess = self.turns[stream, slope], self.turns[stream, slope + 1], guesses[stream, slope]

        def rise(x: Floats, slots: Ints) -> tuple[Floats, Floats]:
            law = self.law[stream[slots]]
            return sign[slots] * (law.log_density(x) - height[stream[slots]]), sign[slots] * law.log_density_slope(x)

        middle = np.where(np.isfinite(high - low), low / 2 + high / 2, np.where(sign > 0, high, low))
        crossings = np.full(guesses.shape, np.nan)
        crossings[stream, slope] = solve(rise, low, high, np.where((guess > low) & (guess < high), guess, middle), 1e-7)
        return crossings

    def _mass_below(self, height: Floats, crossings: Floats) -> tuple[Floats, Floats]:
        """The mass where the log density is below `height`, and its derivative."""
        stream, slope = np.nonzero(~np.isnan(crossings))
        law, x = self.law[stream], crossings[stream, slope]
        sign = np.where(self.heights[stream, slope] < height[stream], 1.0, -1.0)
        outside = np.bincount(stream, sign * law.tail(x, upper=False), height.size) + (self.heights[:, -1] < height)
        growth = np.bincount(stream, np.exp(height[stream]) / np.abs(law.log_density_slope(x)), height.size)
        return np.maximum(outside, 0.0), floats(growth)

    def _intervals(self, height: Floats, crossings: Floats) -> Floats:
        edges = np.where(self.heights[:, [0, -1]] >= height[:, None], self.turns[:, [0, -1]], np.nan)
        ends = np.sort(np.concatenate([edges, crossings, np.full((height.size, 1), np.nan)], axis=-1), axis=-1)
        count = (~np.isnan(ends)).sum(axis=-1).max(initial=2) // 2
        return ends[:, : 2 * count].reshape(-1, count, 2)


def _knots(law: "ContinuousMixture") -> Floats:
    """Points about a quarter of a standard deviation apart across every component, and just inside the support."""
    marks = law.components.quantile(_LANDMARKS[:, None, None], upper=False)
    fine = marks[:-1, None] + (marks[1:] - marks[:-1])[:, None] * _BETWEEN[:, None, None]
    modes = law.components.mode()
    # A peak can lie far out in a skewed component's tail, so each is bracketed by knots of its own.
    near_modes = np.nan_to_num(modes) * np.array([0.5, 1.0, 2.0])[:, None, None]
    near_edges = np.broadcast_to(np.array([1e-100, 1 - 1e-15])[:, None, None], (2, *modes.shape))
    parts = [fine.reshape(_BETWEEN.size * (len(marks) - 1), *modes.shape), marks[-1:], near_modes]
    start, end = law.support
    knots = np.concatenate([*parts, near_edges] if end == 1 else parts).transpose(1, 0, 2)
    knots = knots.reshape(len(knots), knots.shape[1] * knots.shape[2])
    return np.sort(np.clip(knots, max(start + 1e-290, -1e290), min(np.nextafter(end, 0), 1e290)), axis=-1)
