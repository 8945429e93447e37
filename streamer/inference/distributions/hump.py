"""The highest-density interval of a density with one interior peak.

A `Hump` measures position by s, the log (or logit) of the variable less that of its mode. The fall of the log density
from its peak is convex in s and elementary, so only the mass outside an interval needs a special function, and two or
three evaluations of it suffice.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import ndtri

from streamer.arrays import Floats, Ints
from streamer.inference.distributions.base import Law
from streamer.inference.numerics.elementwise import floats
from streamer.inference.numerics.kernels import LOG_TWO_PI
from streamer.inference.numerics.roots import solve

_MOST_STEPS = 60


class Hump(Law, ABC):
    @abstractmethod
    def fall(self, s: Floats) -> tuple[Floats, Floats]:
        """How far the log density at s lies below its peak, and the slope of that."""

    @abstractmethod
    def curvature(self) -> Floats:
        """The fall's second derivative at the peak."""

    @abstractmethod
    def beyond(self, s: Floats, upper: bool) -> tuple[Floats, Floats]:
        """The mass beyond s, and the density of s."""

    def ends(self, level: float) -> tuple[Floats, Floats]:
        """The two s of equal density that hold `level` between them."""
        # On these scales a normal density gives a straight line: a fall of w²/2 leaves the tails of a z-score w.
        goal = -float(ndtri((1 - level) / 2))

        def excess(w: Floats, slots: Ints) -> tuple[Floats, Floats]:
            hump = self[slots]
            outside = shrinkage = np.zeros(w.size)
            for sign in (-1.0, 1.0):
                s, slope = hump.descend(w * w / 2, sign)
                mass, density = hump.beyond(s, upper=sign > 0)
                outside, shrinkage = outside + mass, shrinkage + w * density / np.abs(slope)
            z = -floats(ndtri(np.minimum(outside, 1) / 2))
            return z / goal - 1, shrinkage * np.exp((z * z + LOG_TWO_PI) / 2) / (2 * goal)

        start = np.full(self.streams, goal)
        w = solve(excess, np.zeros_like(start), np.full_like(start, np.inf), start, tolerance=1e-6)
        return self.descend(w * w / 2, -1.0)[0], self.descend(w * w / 2, 1.0)[0]

    def descend(self, depth: Floats, sign: float) -> tuple[Floats, Floats]:
        """Where the fall reaches `depth`, and its slope there. Newton's method cannot fail on a convex function."""
        reach = np.sqrt(2 * depth / self.curvature())
        s = np.log1p(reach + reach * reach / 3) if sign > 0 else -reach - reach * reach / 6
        slopes = np.empty_like(s)
        hump, slots = self, np.arange(s.size)
        for _ in range(_MOST_STEPS):
            here = s[slots]
            fall, slope = hump.fall(here)
            step = (fall - depth) / slope
            s[slots], slopes[slots] = here - step, slope
            moving = np.abs(step) > 1e-7 * np.abs(here)
            if not moving.any():
                break
            if moving.mean() < 0.5:
                hump, slots, depth = hump[moving], slots[moving], depth[moving]
        return s, slopes
