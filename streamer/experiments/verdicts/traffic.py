"""How subjects are shared among the arms: whether as planned, and whether steadily."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaln

from streamer.arrays import Bools, Floats
from streamer.experiments.verdicts.epochs import Epochs, running
from streamer.experiments.verdicts.samples import ratio

_PRIOR_SUBJECTS = 100.0
_MISMATCH_BAR = 1000.0
_SURPRISE = 16.0
"""A steady split looks moved with a chance near exp(−16)."""


def is_mismatched(subjects: Floats, planned: Floats) -> Bools:
    """By the Bayes factor of a Dirichlet about the plan against the plan: under 0.1% of sound tests ever reach it."""
    shares = planned / planned.sum()
    prior = _PRIOR_SUBJECTS * shares
    each = gammaln(prior + subjects) - gammaln(prior) - subjects * np.log(shares)
    log_factor = gammaln(_PRIOR_SUBJECTS) - gammaln(_PRIOR_SUBJECTS + subjects.sum(axis=-1)) + each.sum(axis=-1)
    return np.asarray(log_factor >= math.log(_MISMATCH_BAR))


@dataclass
class Traffic:
    """The last axis of each array is the arm."""

    subjects: Floats
    mark: Floats
    shares: Floats
    """Over closed epochs: Σn²/N, Σn·t and Σn·t², where t is the epoch's place in the count of all subjects; and
    the number of epochs, in the control's column."""

    @classmethod
    def empty(cls, arms: int) -> Self:
        return cls(np.zeros(arms), np.zeros(arms), np.zeros((4, arms)))

    def advance(self, news: Floats) -> tuple[Floats, Epochs]:
        """Takes subjects indexed [step, arm], and returns their running count."""
        subjects = running(self.subjects, news)
        epochs = Epochs.of(subjects)
        within, self.mark = epochs.within(subjects, self.mark)
        terms = _share_terms(within[epochs.closes], subjects[1:][epochs.closes])
        self.subjects, self.shares = subjects[-1], running(self.shares, terms)[:, -1]
        return subjects[1:], epochs

    def has_moved(self) -> bool:
        """Whether the shares have varied, or trended, by more than chance allows."""
        total = self.subjects.sum()
        if not total:
            return False
        squares, places, squared_places, epochs = (
            self.shares + _share_terms((self.subjects - self.mark)[None], self.subjects[None])[:, 0]
        )
        share, freedom = self.subjects / total, max(epochs[0] - 1, 0.0)
        variance = share * (1 - share)
        scatter = ratio(squares - total * share**2, variance)
        trend = ratio(
            (places - share * places.sum()) ** 2, variance * (squared_places.sum() - places.sum() ** 2 / total)
        )
        most_scatter = freedom + 2 * math.sqrt(freedom * _SURPRISE) + 2 * _SURPRISE
        return bool(freedom and ((scatter > most_scatter) | (trend > 2 * _SURPRISE)).any())


def _share_terms(epochs: Floats, so_far: Floats) -> Floats:
    size = epochs.sum(axis=-1, keepdims=True)
    place = so_far.sum(axis=-1, keepdims=True) - size / 2
    counted = (size > 0) & (np.arange(epochs.shape[-1]) == 0)
    return np.stack([ratio(epochs**2, size), epochs * place, epochs * place**2, counted])
