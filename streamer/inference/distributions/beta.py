"""The beta distribution."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainccinv, betaincinv, expit, xlog1py, xlogy

from streamer.arrays import Floats, Ints
from streamer.inference.distributions.base import Continuous
from streamer.inference.distributions.hump import Hump
from streamer.inference.numerics.elementwise import floats, patched
from streamer.inference.numerics.kernels import log_beta, log_beta_kernel
from streamer.inference.numerics.roots import solve
from streamer.inference.numerics.tails import beta_tail, log_beta_tail


@dataclass(frozen=True, eq=False)
class Beta(Continuous):
    """Density ∝ x^(alpha − 1)·(1 − x)^(beta − 1)."""

    alpha: Floats
    beta: Floats

    family = "beta"
    keys = ("alpha", "beta")
    support = (0.0, 1.0)
    # betaincinv is far off at scattered points, such as alpha = 1000 with a large beta.
    always_doubted = True

    def log_density(self, x: Floats) -> Floats:
        inside = log_beta_kernel(self.alpha, self.beta, x, 1 - x) - np.log(x) - np.log1p(-x)
        return patched(inside, (x <= 0) | (x >= 1), _log_density_at_edge, self.alpha, self.beta, x)

    def log_density_slope(self, x: Floats) -> Floats:
        return (self.alpha - 1) / x - (self.beta - 1) / (1 - x)

    def tail(self, x: Floats, upper: bool) -> Floats:
        return beta_tail(*self._as_lower_tail(x, upper))

    def log_tail(self, x: Floats, upper: bool) -> Floats:
        return log_beta_tail(*self._as_lower_tail(x, upper))

    def rough_quantile(self, tail: Floats, upper: bool) -> Floats:
        return floats(betainccinv(self.alpha, self.beta, tail) if upper else betaincinv(self.alpha, self.beta, tail))

    def mean(self) -> Floats:
        return self.alpha / (self.alpha + self.beta)

    def variance(self) -> Floats:
        total = self.alpha + self.beta
        return self.mean() * (self.beta / total) / (total + 1)

    def mode(self) -> Floats:
        """NaN for a flat or U-shaped density, which has no single mode."""
        rise, fall = self.alpha - 1, self.beta - 1
        at_edge = np.where(((rise < 0) & (fall < 0)) | (rise == fall), np.nan, rise > fall)
        return np.where((rise > 0) & (fall > 0), rise / (rise + fall), at_edge)

    def hpd(self, level: float) -> Floats:
        a, b = self.alpha, self.beta
        humped, hollow, flat = (a > 1) & (b > 1), (a < 1) & (b < 1), (a == 1) & (b == 1)
        falling, rising = ~humped & ~hollow & (a < b), ~humped & ~hollow & (a > b)
        region = np.full((a.size, 2 if hollow.any() else 1, 2), np.nan)
        region[flat, 0] = (1 - level) / 2, (1 + level) / 2
        region[falling | hollow, 0, 0], region[rising, 0, 1], region[hollow, -1, 1] = 0.0, 1.0, 1.0
        region[falling, 0, 1] = self[falling].quantile(floats(level), upper=False)
        region[rising, 0, 0] = self[rising].quantile(floats(level), upper=True)
        region[humped, 0, 0], region[humped, 0, 1] = self[humped]._around_peak(level)
        region[hollow, 0, 1], region[hollow, -1, 0] = self[hollow]._around_trough(level)
        return region

    def _as_lower_tail(self, x: Floats, upper: bool) -> tuple[Floats, Floats, Floats, Floats]:
        x = np.minimum(np.maximum(x, 0.0), 1.0)
        return (self.beta, self.alpha, 1 - x, x) if upper else (self.alpha, self.beta, x, 1 - x)

    def _around_peak(self, level: float) -> tuple[Floats, Floats]:
        hump = _BetaHump(np.minimum(self.alpha, self.beta) - 1, np.maximum(self.alpha, self.beta) - 1)
        left, right = map(hump.log_odds, hump.ends(level))
        mirrored = self.alpha > self.beta
        return expit(np.where(mirrored, -right, left)), expit(np.where(mirrored, -left, right))

    def _around_trough(self, level: float) -> tuple[Floats, Floats]:
        """The gap in the region of a U-shaped density."""

        def gap(law: Beta, left_mass: Floats) -> tuple[Floats, Floats]:
            return law.quantile(left_mass, False), Beta(law.beta, law.alpha).quantile(level - left_mass, False)

        def imbalance(left_mass: Floats, slots: Ints) -> tuple[Floats, None]:
            law = self[slots]
            left, from_one = gap(law, left_mass)
            return np.nan_to_num(Beta(law.beta, law.alpha).log_density(from_one) - law.log_density(left)), None

        none = np.zeros(self.streams)
        left, from_one = gap(self, solve(imbalance, none, none + level, level * (1 - self.mean()), tolerance=1e-10))
        return left, 1 - from_one


def _log_density_at_edge(a: Floats, b: Floats, x: Floats) -> Floats:
    return np.where((x < 0) | (x > 1), -np.inf, xlogy(a - 1, x) + xlog1py(b - 1, -x) - log_beta(a, b))


@dataclass(frozen=True, eq=False)
class _BetaHump(Hump):
    """x^small·(1 − x)^large, whose peak is at or below ½."""

    small: Floats
    large: Floats

    keys = ("small", "large")

    def log_odds(self, s: Floats) -> Floats:
        return s + np.log(self.small / self.large)

    def fall(self, s: Floats) -> tuple[Floats, Floats]:
        total = self.small + self.large
        # Past s = 600 the curve is a straight line, and its exponential would overflow.
        curved = np.minimum(s, 600.0)
        growth = self.small / total * np.expm1(curved)
        return total * (np.log1p(growth) + (s - curved)) - self.small * s, self.large * growth / (1 + growth)

    def curvature(self) -> Floats:
        return 1 / (1 / self.small + 1 / self.large)

    def beyond(self, s: Floats, upper: bool) -> tuple[Floats, Floats]:
        a, b, x, y = self.small + 1, self.large + 1, expit(self.log_odds(s)), expit(-self.log_odds(s))
        return beta_tail(b, a, y, x) if upper else beta_tail(a, b, x, y), np.exp(log_beta_kernel(a, b, x, y))
