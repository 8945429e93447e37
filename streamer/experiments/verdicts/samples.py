"""The one form in which verdicts see any model's data."""

from typing import NamedTuple, Self

import numpy as np

from streamer.arrays import Bools, Floats


class Sample(NamedTuple):
    weight: Floats
    """Trials, exposure or measurements."""
    mean: Floats
    variance: Floats
    """The mean squared distance from `mean`. Counts have no use for it."""

    def at(self, where: Bools) -> Self:
        return type(self)(*(column[where] for column in self))

    def grown(self, factor: Floats) -> Self:
        """What `factor` times as much of the same data would be."""
        return type(self)(*np.broadcast_arrays(self.weight * factor, self.mean, self.variance))


class Pair(NamedTuple):
    """Treatments beside the control as it was while they ran. All arrays have one shape."""

    control: Sample
    treatment: Sample
    dispersion: Floats

    def at(self, where: Bools) -> Self:
        return type(self)(self.control.at(where), self.treatment.at(where), self.dispersion[where])

    def grown(self, factor: Floats) -> Self:
        control = self.control.grown(factor)
        return type(self)(control, self.treatment.grown(factor), np.broadcast_to(self.dispersion, control.mean.shape))


def ratio(part: Floats, whole: Floats) -> Floats:
    """0 where there is no whole."""
    return part / np.where(whole > 0, whole, np.inf)
