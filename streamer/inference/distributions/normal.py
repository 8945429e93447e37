"""The normal distribution and Student's t."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri, stdtr, stdtrit

from streamer.arrays import Floats
from streamer.inference.distributions.base import Continuous, one_interval
from streamer.inference.numerics.elementwise import floats, patched
from streamer.inference.numerics.kernels import LOG_TWO_PI, log_half_step
from streamer.inference.numerics.tails import FAR, far_log_beta_mills


@dataclass(frozen=True, eq=False)
class _Symmetric(Continuous):
    loc: Floats
    scale: Floats

    def median(self) -> Floats:
        return floats(np.broadcast_to(self.loc, self.streams))

    def mode(self) -> Floats:
        return self.median()

    def interval(self, level: float) -> tuple[Floats, Floats]:
        reach = replace(self, loc=floats(0.0)).quantile(floats((1 - level) / 2), upper=True)
        return self.loc - reach, self.loc + reach

    def hpd(self, level: float) -> Floats:
        return one_interval(*self.interval(level))

    def _score(self, x: Floats, upper: bool = False) -> Floats:
        return (self.loc - x if upper else x - self.loc) / self.scale

    def _value(self, score: Floats, upper: bool) -> Floats:
        return self.loc - self.scale * score if upper else self.loc + self.scale * score


class Normal(_Symmetric):
    family = "normal"
    keys = ("mean", "sd")
    signed = ("mean",)

    def log_density(self, x: Floats) -> Floats:
        return -(self._score(x) ** 2 + LOG_TWO_PI) / 2 - np.log(self.scale)

    def log_density_slope(self, x: Floats) -> Floats:
        return -self._score(x) / self.scale

    def tail(self, x: Floats, upper: bool) -> Floats:
        return floats(ndtr(self._score(x, upper)))

    def log_tail(self, x: Floats, upper: bool) -> Floats:
        return floats(log_ndtr(self._score(x, upper)))

    def rough_quantile(self, tail: Floats, upper: bool) -> Floats:
        return self._value(floats(ndtri(tail)), upper)

    def mean(self) -> Floats:
        return self.median()

    def variance(self) -> Floats:
        return np.broadcast_to(self.scale, self.streams) ** 2


@dataclass(frozen=True, eq=False)
class StudentT(_Symmetric):
    df: Floats

    family = "student_t"
    keys = ("loc", "scale", "df")
    signed = ("loc",)

    def log_density(self, x: Floats) -> Floats:
        return _log_t_density(self.df, self._score(x)) - np.log(self.scale)

    def log_density_slope(self, x: Floats) -> Floats:
        t = self._score(x)
        return -(self.df + 1) / (self.df / t + t) / self.scale

    def tail(self, x: Floats, upper: bool) -> Floats:
        t = self._score(x, upper)
        # scipy squares t.
        return patched(floats(stdtr(self.df, t)), t < -1e150, lambda *at: np.exp(_far_log_t_tail(*at)), self.df, t)

    def log_tail(self, x: Floats, upper: bool) -> Floats:
        tail = self.tail(x, upper)
        return patched(np.log(tail), tail < FAR, _far_log_t_tail, self.df, self._score(x, upper))

    def rough_quantile(self, tail: Floats, upper: bool) -> Floats:
        return self._value(floats(stdtrit(self.df, tail)), upper)

    def mean(self) -> Floats:
        return np.where(self.df > 1, self.median(), np.nan)

    def variance(self) -> Floats:
        beyond_finite = np.where(np.broadcast_to(self.df, self.streams) > 1, np.inf, np.nan)
        return np.where(self.df > 2, self.scale**2 * self.df / (self.df - 2), beyond_finite)


def _log_t_density(df: Floats, t: Floats) -> Floats:
    size = np.abs(t) / np.sqrt(df)
    log_spread = np.where(size < 1e150, np.log1p(size * size), 2 * np.log(size))
    return log_half_step(df / 2) - (LOG_TWO_PI + (df + 1) * log_spread) / 2


def _far_log_t_tail(df: Floats, t: Floats) -> Floats:
    mills = far_log_beta_mills(df / 2, floats(0.5), 1 / (1 + t * t / df), 1 / (1 + df / (t * t)))
    return np.where(t > -np.inf, _log_t_density(df, t) + np.log(-t / 2) + mills, -np.inf)
