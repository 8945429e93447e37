"""Sufficient statistics: all that is ever stored about a stream's data.

They merge in any order, so a partial sum means the same wherever and whenever it was made.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from streamer.arrays import Bools, Floats, Index, Ints


@dataclass(frozen=True)
class Statistics(ABC):
    """Equally long arrays. All zeros means no data. The fields' order is part of the stored format."""

    @abstractmethod
    def merge(self, other: Self) -> Self:
        """The statistics of both sets of data, slot by slot."""

    @abstractmethod
    def pooled(self, group: Ints, size: int) -> Self:
        """Merge the slots that share a group number, into `size` slots."""

    @abstractmethod
    def scaled(self, factor: Floats | float) -> Self:
        """The same data at `factor` times the weight."""

    @property
    @abstractmethod
    def has_evidence(self) -> Bools: ...

    @property
    def columns(self) -> list[Floats]:
        return list(vars(self).values())

    def __getitem__(self, index: Index) -> Self:
        return type(self)(*(column[index] for column in self.columns))

    def __setitem__(self, index: Index, other: Self) -> None:
        for column, replacement in zip(self.columns, other.columns, strict=True):
            column[index] = replacement

    @classmethod
    def zeros(cls, size: int) -> Self:
        return cls(*(np.zeros(size) for _ in fields(cls)))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(part.columns for part in parts), strict=True)))


@dataclass(frozen=True)
class Counts(Statistics):
    """Successes in trials, or events in exposure."""

    count: Floats
    extent: Floats

    def merge(self, other: Self) -> Self:
        return type(self)(self.count + other.count, self.extent + other.extent)

    def pooled(self, group: Ints, size: int) -> Self:
        return type(self)(_sums(group, self.count, size), _sums(group, self.extent, size))

    def scaled(self, factor: Floats | float) -> Self:
        return type(self)(self.count * factor, self.extent * factor)

    @property
    def has_evidence(self) -> Bools:
        return self.extent > 0


@dataclass(frozen=True)
class Moments(Statistics):
    """Centred moments, which keep their digits where raw sums of squares cancel."""

    weight: Floats
    mean: Floats
    squares: Floats
    """The sum of squared distances from `mean`."""

    def merge(self, other: Self) -> Self:
        weight = self.weight + other.weight
        share = _ratio(other.weight, weight)
        gap = other.mean - self.mean
        # Moving from the heavier side keeps a light side's distant mean from costing digits.
        mean = np.where(share < 0.5, self.mean + share * gap, other.mean - _ratio(self.weight, weight) * gap)
        return type(self)(weight, mean, self.squares + other.squares + self.weight * share * gap**2)

    def pooled(self, group: Ints, size: int) -> Self:
        weight = _sums(group, self.weight, size)
        # Measuring from a member of each group leaves equal values with exactly no spread.
        origin = np.zeros(size)
        origin[group[self.has_evidence]] = self.mean[self.has_evidence]
        offset = self.mean - origin[group]
        shift = _ratio(_sums(group, self.weight * offset, size), weight)
        squares = _sums(group, self.squares + self.weight * (offset - shift[group]) ** 2, size)
        return type(self)(weight, origin + shift, squares)

    def scaled(self, factor: Floats | float) -> Self:
        return type(self)(self.weight * factor, self.mean.copy(), self.squares * factor)

    @property
    def has_evidence(self) -> Bools:
        return self.weight > 0


def _sums(group: Ints, values: Floats, size: int) -> Floats:
    return np.bincount(group, values, size).astype(np.float64, copy=False)


def _ratio(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > 0, whole, 1.0)
