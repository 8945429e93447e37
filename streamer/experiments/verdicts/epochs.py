"""Epochs: runs of steps so short that neither the split nor the base rate moves much within one.

Everything here is a running sum along the axis of steps, which is the last but one; arms are on the last. Sums are
added in order, from where the previous block stopped, so the grouping of steps cannot change even their last digit.
"""

from typing import NamedTuple, Self

import numpy as np

from streamer.arrays import Bools, Floats, Ints

EPOCH_SUBJECTS = 100


def running(carried: Floats, terms: Floats) -> Floats:
    """`carried`, and then the sum after each of the terms."""
    return np.concatenate([carried[..., None, :], terms], axis=-2).cumsum(axis=-2)


class Epochs(NamedTuple):
    """An epoch closes with the step that takes the count of subjects to a new multiple of EPOCH_SUBJECTS."""

    closes: Bools
    closed_before: Ints
    """For each step, how many epochs of this block closed at earlier steps."""

    @classmethod
    def of(cls, subjects: Floats) -> Self:
        """From the running count of each arm's subjects."""
        closes = np.diff(subjects.sum(axis=-1) // EPOCH_SUBJECTS) > 0
        return cls(closes, np.cumsum(closes) - closes)

    def within(self, sums: Floats, mark: Floats) -> tuple[Floats, Floats]:
        """What each step's epoch holds so far, and the new mark. A mark is the sums as the open epoch found them."""
        sums = sums[..., 1:, :]
        marks = np.concatenate([mark[..., None, :], sums.compress(self.closes, axis=-2)], axis=-2)
        return sums - marks.take(self.closed_before, axis=-2), marks[..., -1, :]

    def summed(self, carried: Floats, terms: Floats) -> tuple[Floats, Floats]:
        """At each step, the terms of earlier epochs plus that of its own so far; and the sum for closed epochs."""
        closed = running(carried, terms.compress(self.closes, axis=-2))
        return closed.take(self.closed_before, axis=-2) + terms, closed[..., -1, :]
