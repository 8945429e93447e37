"""How each model weighs a difference between two arms.

A boundary is a treatment `shift` times the control's size above the control: 0 is equality, and −0.1 is 10% below.
`side` is 1 for the claim that the treatment is above the boundary, and −1 for below.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.special import xlog1py, xlogy

from streamer.arrays import Floats
from streamer.experiments.verdicts.samples import Pair, Sample, ratio
from streamer.inference.conjugate_model import ConjugateModel
from streamer.inference.statistics import Counts, Moments, Statistics

_FEWEST_MEASUREMENTS = 10
_UNSEEN_TAIL = 2.0
"""How fast a mean's variance is taken to grow with the relative gap that it would have to close."""


class Likelihood(ABC):
    is_count = False
    fewest = 0
    """The weight that each arm must have before there is any evidence."""
    needs_two = True
    """Whether `unit_variance` takes more than one observation."""

    @abstractmethod
    def sample(self, statistics: Any) -> Sample: ...

    @abstractmethod
    def statistics(self, sample: Sample) -> Statistics:
        """The inverse of `sample`."""

    @abstractmethod
    def unit_variance(self, sample: Sample) -> Floats:
        """The model's variance for one unit of weight, estimated without bias."""

    @abstractmethod
    def log_ratios(self, pair: Pair, shift: float, effects: Floats) -> Floats:
        """The log likelihood ratio against the boundary, of each signed effect along a new first axis."""

    @abstractmethod
    def peak(self, pair: Pair, shift: float, side: int) -> Floats:
        """The greatest log likelihood ratio of any effect on that side."""

    def score(self, pair: Pair, shift: float, side: int) -> Floats:
        """For a single planned look: a standard normal deviate at the boundary, or 0 on the wrong side."""
        return np.asarray(np.sqrt(2 * np.maximum(self.peak(pair, shift, side), 0.0) / pair.dispersion))

    def carried(self, treatment: Sample, beside: Sample, reference: Sample) -> Floats:
        """The treatment's mean had it run when the control was at `reference`, and not at `beside`."""
        return treatment.mean + reference.mean - beside.mean


class _Count(Likelihood):
    is_count = True
    largest_mean = np.inf

    def sample(self, statistics: Counts) -> Sample:
        return Sample(statistics.extent, ratio(statistics.count, statistics.extent), np.zeros_like(statistics.count))

    def statistics(self, sample: Sample) -> Statistics:
        return Counts(self._bounded(sample.mean) * sample.weight, sample.weight)

    def score(self, pair: Pair, shift: float, side: int) -> Floats:
        # Half an event is given back in each arm, or a handful of events would pass for a normal deviate.
        control, treatment = (
            arm._replace(mean=self._bounded(arm.mean + ratio(np.asarray(half), arm.weight)))
            for arm, half in ((pair.control, side / 2), (pair.treatment, -side / 2))
        )
        return super().score(Pair(control, treatment, pair.dispersion), shift, side)

    def carried(self, treatment: Sample, beside: Sample, reference: Sample) -> Floats:
        half_event = ratio(np.asarray(0.5), beside.weight)
        return treatment.mean * ratio(reference.mean + half_event, beside.mean + half_event)

    def _bounded(self, mean: Floats) -> Floats:
        return np.clip(mean, 0.0, self.largest_mean)


class Poisson(_Count):
    """Given the events of both arms, the treatment's are binomial, whatever the base rate."""

    needs_two = False

    def unit_variance(self, sample: Sample) -> Floats:
        return sample.mean

    def log_ratios(self, pair: Pair, shift: float, effects: Floats) -> Floats:
        return _binomial_tilt(*self._events(pair, shift), effects)

    def peak(self, pair: Pair, shift: float, side: int) -> Floats:
        return _binomial_peak(*self._events(pair, shift), side)

    def _events(self, pair: Pair, shift: float) -> tuple[Floats, Floats, Floats]:
        control, treatment, _ = pair
        exposure = (1 + shift) * treatment.weight
        return treatment.mean * treatment.weight, control.mean * control.weight, exposure / (exposure + control.weight)


class Binomial(_Count):
    """The base rate is set to its likeliest value under each ratio."""

    largest_mean = 1.0

    def unit_variance(self, sample: Sample) -> Floats:
        return ratio(sample.mean * (1 - sample.mean) * sample.weight, sample.weight - 1)

    def log_ratios(self, pair: Pair, shift: float, effects: Floats) -> Floats:
        control, treatment = self._fitted(pair, np.asarray(1 + shift))
        weights = pair.control.weight, pair.treatment.weight
        # A proportion near 1 has little room for a relative change.
        room = 1 - (weights[0] * control + weights[1] * treatment) / (weights[0] + weights[1])
        moved = self._fitted(pair, (1 + shift) * np.exp(room * effects))
        return self._fit(pair, *moved) - self._fit(pair, control, treatment)

    def peak(self, pair: Pair, shift: float, side: int) -> Floats:
        control, treatment = self._bounded(pair.control.mean), self._bounded(pair.treatment.mean)
        gain = self._fit(pair, control, treatment) - self._fit(pair, *self._fitted(pair, np.asarray(1 + shift)))
        return np.where(side * (treatment - (1 + shift) * control) > 0, gain, 0.0)

    def _fitted(self, pair: Pair, factor: Floats) -> tuple[Floats, Floats]:
        (n_c, p_c, _), (n_t, p_t, _), _ = pair
        events, linear = n_c * p_c + n_t * p_t, factor * (n_t + n_c * p_c) + n_c + n_t * p_t
        control = 2 * events / (linear + np.sqrt(np.maximum(linear**2 - 4 * factor * (n_c + n_t) * events, 0.0)))
        return np.minimum(control, 1.0), np.minimum(factor * control, 1.0)

    def _fit(self, pair: Pair, control: Floats, treatment: Floats) -> Floats:
        return _bernoulli_fit(pair.control, control) + _bernoulli_fit(pair.treatment, treatment)


class _Measurement(Likelihood):
    def sample(self, statistics: Moments) -> Sample:
        return Sample(statistics.weight, statistics.mean, ratio(statistics.squares, statistics.weight))

    def statistics(self, sample: Sample) -> Statistics:
        return Moments(sample.weight, sample.mean, sample.variance * sample.weight)

    def unit_variance(self, sample: Sample) -> Floats:
        return ratio(sample.variance * sample.weight, sample.weight - 1)


class _Mean(_Measurement):
    fewest = _FEWEST_MEASUREMENTS

    @abstractmethod
    def _contrast(self, pair: Pair, shift: float) -> tuple[Floats, Floats, Floats]:
        """The distance from the boundary, its variance (infinite if unknown), and the variance of one value."""

    def log_ratios(self, pair: Pair, shift: float, effects: Floats) -> Floats:
        gap, noise, spread = self._contrast(pair, shift)
        sizes = effects * np.sqrt(spread) / 4
        return np.asarray(sizes * (gap - sizes / 2) / noise)

    def peak(self, pair: Pair, shift: float, side: int) -> Floats:
        gap, noise, _ = self._contrast(pair, shift)
        return np.where(side * gap > 0, gap**2 / (2 * noise), 0.0)

    def _estimated(self, pair: Pair, gap: Floats, factor: Floats) -> tuple[Floats, Floats]:
        (n_c, _, v_c), (n_t, _, v_t), _ = pair
        total, v_c = n_c + n_t, factor**2 * v_c
        spread = (n_t * v_t + n_c * v_c + gap**2 * n_c * n_t / total) / (total - 1)
        # A small arm that has not yet seen a large value looks certain, so it is given the pooled variance at least.
        noise = np.maximum(v_t / (n_t - 1) + v_c / (n_c - 1), spread * (1 / n_c + 1 / n_t))
        is_known = (np.minimum(n_c, n_t) >= self.fewest) & (noise > 0)
        return np.where(is_known, noise, np.inf), spread


class Mean(_Mean):
    def _contrast(self, pair: Pair, shift: float) -> tuple[Floats, Floats, Floats]:
        factor = _factor(pair, shift)
        boundary = factor * pair.control.mean
        gap = pair.treatment.mean - boundary
        noise, spread = self._estimated(pair, gap, factor)
        # An arm that trails only because its rare large values have not come yet also understates its variance.
        relative_gap = np.minimum(ratio(np.abs(gap), np.maximum(np.abs(boundary), np.abs(pair.treatment.mean))), 1.0)
        return gap, noise * (1 + _UNSEEN_TAIL * relative_gap), spread


class MeanOfLogarithms(_Mean):
    def _contrast(self, pair: Pair, shift: float) -> tuple[Floats, Floats, Floats]:
        gap = pair.treatment.mean - pair.control.mean - np.log1p(shift)
        return gap, *self._estimated(pair, gap, np.asarray(1.0))


class MeanWithKnownSd(_Mean):
    fewest = 0

    def __init__(self, sd: float) -> None:
        self._variance = sd**2

    def unit_variance(self, sample: Sample) -> Floats:
        return np.full(sample.mean.shape, self._variance)

    def _contrast(self, pair: Pair, shift: float) -> tuple[Floats, Floats, Floats]:
        factor = _factor(pair, shift)
        noise = self._variance * (1 / pair.treatment.weight + factor**2 / pair.control.weight)
        return pair.treatment.mean - factor * pair.control.mean, noise, np.asarray(self._variance)


class Variance(Likelihood):
    """The samples are of squared distances from the known mean. The treatment's share of their sum is beta."""

    def __init__(self, mean: float) -> None:
        self._mean = mean

    def sample(self, statistics: Moments) -> Sample:
        squares = ratio(statistics.squares, statistics.weight) + (statistics.mean - self._mean) ** 2
        return Sample(statistics.weight, squares, np.zeros_like(squares))

    def statistics(self, sample: Sample) -> Statistics:
        return Moments(sample.weight, np.full(sample.mean.shape, self._mean), sample.mean * sample.weight)

    def unit_variance(self, sample: Sample) -> Floats:
        return 2 * sample.mean**2 * sample.weight / (sample.weight + 2)

    def log_ratios(self, pair: Pair, shift: float, effects: Floats) -> Floats:
        return _binomial_tilt(*self._shapes(pair, shift), -effects)

    def peak(self, pair: Pair, shift: float, side: int) -> Floats:
        return _binomial_peak(*self._shapes(pair, shift), -side)

    def carried(self, treatment: Sample, beside: Sample, reference: Sample) -> Floats:
        return treatment.mean * ratio(reference.mean, beside.mean)

    def _shapes(self, pair: Pair, shift: float) -> tuple[Floats, Floats, Floats]:
        control, treatment, _ = pair
        squares = treatment.mean * treatment.weight
        share = squares / (squares + (1 + shift) * control.mean * control.weight)
        return treatment.weight / 2, control.weight / 2, share


def likelihood_of(model: ConjugateModel[Any]) -> Likelihood:
    family = model.family
    if family.known:
        known = getattr(family, family.known)
        return MeanWithKnownSd(known) if family.known == "known_sd" else Variance(known)
    kinds: dict[str, Likelihood] = {
        "proportion": Binomial(),
        "rate": Poisson(),
        "normal": Mean(),
        "lognormal": MeanOfLogarithms(),
    }
    return kinds[family.name]


def _factor(pair: Pair, shift: float) -> Floats:
    return 1 + shift * np.sign(pair.control.mean)


def _bernoulli_fit(sample: Sample, chance: Floats) -> Floats:
    # Rounding can fit a chance of exactly 1 to a mean just below it.
    failures = xlog1py(np.maximum(1 - sample.mean, 0.0), -np.minimum(chance, 1 - 2.0**-53))
    return np.asarray(sample.weight * (xlogy(np.maximum(sample.mean, 0.0), chance) + failures))


def _binomial_tilt(own: Floats, other: Floats, share: Floats, effects: Floats) -> Floats:
    return effects * own - (own + other) * np.log1p(share * np.expm1(effects))


def _binomial_peak(own: Floats, other: Floats, share: Floats, side: int) -> Floats:
    total = own + other
    gain = xlogy(own, own / (total * share)) + xlogy(other, other / (total * (1 - share)))
    return np.where(side * (own - total * share) > 0, gain, 0.0)
