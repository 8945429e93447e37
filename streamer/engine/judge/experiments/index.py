"""Finds subjects by their hash, among millions, with no Python object for any of them."""

from typing import Any

import numpy as np

from streamer.arrays import Ints

_FULLEST = 0.7
_AT_ONCE = 1 << 16


class Column:
    """An array that grows at its end and shrinks at its start, without a copy each time."""

    def __init__(self, values: Any) -> None:
        self._buffer, self._start, self._end = values, 0, len(values)

    @property
    def values(self) -> Any:
        return self._buffer[self._start : self._end]

    def extend(self, more: Any) -> None:
        if self._end + len(more) > len(self._buffer):
            kept = self.values
            self._buffer = np.empty((len(kept) + len(more)) * 3 // 2, kept.dtype)
            self._buffer[: len(kept)], self._start, self._end = kept, 0, len(kept)
        self._buffer[self._end : self._end + len(more)] = more
        self._end += len(more)

    def drop(self, count: int) -> None:
        self._start += count


class Index:
    """Numbers hashes in the order in which they are added. Open addressing, a probe for all of them at a time."""

    def __init__(self, hashes: Ints) -> None:
        self._hashes = Column(hashes)
        self._rebuild()

    @property
    def hashes(self) -> Ints:
        return np.asarray(self._hashes.values)

    def find(self, hashes: Ints) -> Ints:
        """-1 for one that is not there."""
        numbers, rows, places = np.full(len(hashes), -1), np.arange(len(hashes)), hashes & self._mask
        while len(rows):
            found = self._table[places] - 1
            rows, places, found = rows[found >= 0], places[found >= 0], found[found >= 0]
            is_match = self.hashes[found] == hashes[rows]
            numbers[rows[is_match]] = found[is_match]
            rows, places = rows[~is_match], (places[~is_match] + 1) & self._mask
        return numbers

    def add(self, hashes: Ints) -> None:
        """They must be distinct, and new."""
        first = len(self.hashes)
        self._hashes.extend(hashes)
        if len(self.hashes) > _FULLEST * len(self._table):
            self._rebuild()
        else:
            self._place(np.arange(first, len(self.hashes)))

    def _rebuild(self) -> None:
        size = len(self.hashes)
        self._mask = (1 << max(int(size / _FULLEST).bit_length(), 10)) - 1
        self._table = np.zeros(self._mask + 1, np.int32)
        for first in range(0, size, _AT_ONCE):
            self._place(np.arange(first, min(first + _AT_ONCE, size)))

    def _place(self, numbers: Ints) -> None:
        places = self.hashes[numbers] & self._mask
        while len(numbers):
            is_free = self._table[places] == 0
            self._table[places[is_free]] = numbers[is_free] + 1
            has_lost = self._table[places] != numbers + 1
            numbers, places = numbers[has_lost], (places[has_lost] + 1) & self._mask
