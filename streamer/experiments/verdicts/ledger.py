"""One measure's running sums, from which each treatment is compared with the control epoch by epoch.

Pooled counts mislead when an arm's share moves while the base rate drifts. So within each epoch both arms of a
pair get the same weight, n_c·n_t/(n_c + n_t), and each is then given the sample size that its precision is worth.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streamer.arrays import Floats
from streamer.experiments.settings import Measure
from streamer.experiments.verdicts.dispersion import NOISE_ROWS, Gaps, estimated, tally_noise
from streamer.experiments.verdicts.epochs import Epochs, running
from streamer.experiments.verdicts.likelihoods import Binomial
from streamer.experiments.verdicts.samples import Pair, Sample, ratio
from streamer.inference.statistics import Counts, Statistics

_ARM_ROWS = 4
_MATCHED_ROWS = 2 + 2 * _ARM_ROWS


@dataclass
class Ledger:
    """The last axis of each array is the arm. An arm that has not appeared yet is all zeros."""

    origin: Floats
    """The arm's first mean. Sums are taken about it so that their squares do not cancel. For counts it is 0."""
    totals: Floats
    """The weight, the sum and the sum of squares."""
    mark: Floats
    matched: Floats
    """Of the closed epochs: the pair's weight, the weight of its smaller arm, then the rows of each arm."""
    noise: Floats

    @classmethod
    def empty(cls, arms: int) -> Self:
        return cls(np.zeros(arms), *(np.zeros((rows, arms)) for rows in (3, 3, _MATCHED_ROWS, NOISE_ROWS)))

    def advance(self, measure: Measure, news: Statistics, epochs: Epochs, subjects: Floats, is_timed: bool) -> Pair:
        """Takes statistics indexed [step, arm], and returns the pairs indexed [step, treatment]."""
        totals = running(self.totals, self._sums(measure, news))
        within, self.mark = epochs.within(totals, self.mark)
        self.totals, totals = totals[:, -1], totals[:, 1:]
        matched, self.matched[:, 1:] = epochs.summed(self.matched[:, 1:], _matched_terms(within))
        gaps = _gaps(measure, self._sample(within[:, epochs.closes]))
        noise, self.noise[:, 1:] = tally_noise(self.noise[:, 1:], gaps)
        dispersion = _dispersion(measure, noise.take(epochs.closed_before + epochs.closes, axis=1), totals[0], subjects)
        return Pair(*(self._matched(matched) if is_timed else _side_by_side(self._sample(totals))), dispersion)

    def pair(self, measure: Measure, subjects: Floats, is_timed: bool) -> Pair:
        """As `advance` left it, indexed [treatment]."""
        samples = self._matched(self._matched_now()) if is_timed else _side_by_side(self._sample(self.totals))
        return Pair(*samples, _dispersion(measure, self.noise[:3, 1:], self.totals[0], subjects))

    def plain(self, measure: Measure) -> Statistics:
        if measure.likelihood.is_count:
            return Counts(self.totals[1], self.totals[0])
        return measure.likelihood.statistics(self._sample(self.totals))

    def overlap(self) -> Floats:
        """For each treatment, how much of the pair's smaller arm ran beside as much of the other, from 0 to 1."""
        smaller = np.minimum(self.totals[0, :1], self.totals[0, 1:])
        return ratio(self._matched_now()[1], smaller)

    def like_for_like(self, measure: Measure) -> Statistics:
        """Every arm as if it had run beside the control when the best matched treatment did."""
        sums = self._matched_now()
        beside, treatment = self._matched(sums)
        reference = beside.at(np.arange(len(sums[0])) == sums[0].argmax())
        # Carrying a treatment over passes on the noise of the control that it was measured against.
        borrowed = np.maximum(1 / beside.weight - 1 / reference.weight, 0.0)
        weight = np.where(treatment.weight > 0, treatment.weight / (1 + treatment.weight * borrowed), 0.0)
        carried = Sample(weight, measure.likelihood.carried(treatment, beside, reference), treatment.variance)
        return measure.likelihood.statistics(Sample(*map(np.concatenate, zip(reference, carried, strict=True))))

    def _sums(self, measure: Measure, news: Statistics) -> Floats:
        if isinstance(news, Counts):
            return np.stack([news.extent, news.count, np.zeros_like(news.count)])
        weight, mean, variance = measure.likelihood.sample(news)
        first_means = mean[(weight > 0).argmax(axis=0), np.arange(len(self.origin))]
        self.origin = np.where((self.totals[0] == 0) & weight.any(axis=0), first_means, self.origin)
        offset = mean - self.origin
        return np.stack([weight, weight * offset, weight * (variance + offset**2)])

    def _sample(self, sums: Floats) -> Sample:
        offset = ratio(sums[1], sums[0])
        return Sample(sums[0], self.origin + offset, np.maximum(ratio(sums[2], sums[0]) - offset**2, 0.0))

    def _matched_now(self) -> Floats:
        return self.matched[:, 1:] + _matched_terms(self.totals - self.mark)

    def _matched(self, sums: Floats) -> tuple[Sample, Sample]:
        control, treatment = sums[2 : 2 + _ARM_ROWS], sums[2 + _ARM_ROWS :]
        return _reweighted(sums[0], control, self.origin[:1]), _reweighted(sums[0], treatment, self.origin[1:])


def _matched_terms(epoch: Floats) -> Floats:
    control, treatment = epoch[..., :1], epoch[..., 1:]
    both = control[0] + treatment[0]
    rows = [ratio(control[0] * treatment[0], both), np.minimum(control[0], treatment[0])]
    for own, other in ((control, treatment), (treatment, control)):
        each = ratio(other[0], both)
        rows += [each * own[1], *(each**2 * own)]
    return np.stack(rows)


def _reweighted(weight: Floats, rows: Floats, origin: Floats) -> Sample:
    total, squared_weights, first, second = rows
    offset = ratio(total, weight)
    variance = ratio(second - 2 * offset * first, squared_weights) + offset**2
    return Sample(ratio(weight**2, squared_weights), origin + offset, np.maximum(variance, 0.0))


def _side_by_side(arms: Sample) -> tuple[Sample, Sample]:
    treatment = Sample(*(column[..., 1:] for column in arms))
    return Sample(*(np.broadcast_to(column[..., :1], treatment.mean.shape) for column in arms)), treatment


def _gaps(measure: Measure, epochs: Sample) -> Gaps:
    weight, mean, variance = epochs.weight, epochs.mean, measure.likelihood.unit_variance(epochs)
    matched = ratio(weight[:, :1] * weight[:, 1:], weight[:, :1] + weight[:, 1:])
    if measure.likelihood.needs_two:
        matched = matched * (np.minimum(weight[:, :1], weight[:, 1:]) > 1)
    noise = ratio(variance, weight)
    return Gaps(matched, mean[:, 1:] - mean[:, :1], noise[:, 1:] + noise[:, :1])


def _dispersion(measure: Measure, noise: Floats, weight: Floats, subjects: Floats) -> Floats:
    if measure.dispersion != "auto":
        return np.full(noise.shape[1:], float(measure.dispersion))
    # A measurement brings its own variance, and a single yes or no has no freedom in its. A count has neither.
    is_single = (weight <= subjects) & isinstance(measure.likelihood, Binomial)
    return estimated(noise, (is_single[..., :1] & is_single[..., 1:]) | (not measure.likelihood.is_count))
