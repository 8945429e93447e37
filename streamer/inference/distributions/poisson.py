"""Counts of events: at a known rate, and at a rate that has a gamma distribution."""

from dataclasses import dataclass

from streamer.arrays import Floats
from streamer.inference.distributions.counts import Count, single_mode
from streamer.inference.distributions.gamma import Gamma
from streamer.inference.numerics.kernels import deviance, log_factorial_excess, log_gamma_excess, log_gamma_kernel
from streamer.inference.numerics.tails import beta_tail, gamma_tail, log_beta_tail, log_gamma_tail


def log_gamma_fit(shape: Floats, rate: Floats, count: Floats, exposure: Floats) -> Floats:
    """The likelihood of the count, as a share of its peak, averaged over Gamma(shape, rate), in logs."""
    # Bayes' rule holds at every point; at the posterior mean its terms are smallest.
    centre = (shape + count) / (rate + exposure)
    return log_gamma_kernel(shape, rate * centre) + log_gamma_excess(shape + count) - deviance(count, exposure * centre)


@dataclass(frozen=True, eq=False)
class Poisson(Count):
    expected: Floats

    family = "poisson"
    keys = signed = ("mean",)

    def mean(self) -> Floats:
        return self.expected

    def variance(self) -> Floats:
        return self.expected

    def mode(self) -> Floats:
        return single_mode(self.expected)

    def _log_mass(self, count: Floats) -> Floats:
        return -deviance(count, self.expected) - log_factorial_excess(count)

    def _tail(self, count: Floats, upper: bool, in_logs: bool) -> Floats:
        return (log_gamma_tail if in_logs else gamma_tail)(count + 1, self.expected, not upper)


@dataclass(frozen=True, eq=False)
class NegativeBinomial(Count):
    """Events in `exposure`, at a rate that is Gamma(shape, rate)."""

    shape: Floats
    rate: Floats
    exposure: Floats

    family = "negative_binomial"
    keys = ("shape", "rate", "exposure")

    def mean(self) -> Floats:
        return self.shape * self.exposure / self.rate

    def variance(self) -> Floats:
        return self.mean() * (1 + self.exposure / self.rate)

    def mode(self) -> Floats:
        return single_mode((self.shape - 1) * self.exposure / self.rate)

    def _log_mass(self, count: Floats) -> Floats:
        return log_gamma_fit(self.shape, self.rate, count, self.exposure) - log_factorial_excess(count)

    def _tail(self, count: Floats, upper: bool, in_logs: bool) -> Floats:
        past, future = self.rate / (self.rate + self.exposure), self.exposure / (self.rate + self.exposure)
        tail = log_beta_tail if in_logs else beta_tail
        return tail(count + 1, self.shape, future, past) if upper else tail(self.shape, count + 1, past, future)

    def _guess(self, tail: Floats, upper: bool) -> Floats:
        rate = self.rate / (self.rate + self.exposure)
        return Gamma(self.mean() * rate, rate).quantile(tail, upper)
