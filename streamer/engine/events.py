"""The one form in which events reach the engine, whatever carried them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamer.arrays import Ints

BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_CACHED_BYTES = 256 << 10
"""Searching in blocks that the processor's cache holds is twice as fast."""


@dataclass(frozen=True)
class Events:
    values: pa.Array
    """Binary, without nulls: each should be a JSON object."""
    offsets: Ints
    origin: str
    """What stands before an offset in an event's position, such as "requests/3/" or "day.csv:"."""
    arrived: Ints | None = None
    """The times of a source that has no time field."""
    faults: pa.Array | None = None
    """Why a record could not be opened, or null. Such a record's value is empty."""

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, part: slice) -> "Events":
        arrived = None if self.arrived is None else self.arrived[part]
        faults = None if self.faults is None else self.faults[part]
        return replace(self, values=self.values[part], offsets=self.offsets[part], arrived=arrived, faults=faults)


class Lines(NamedTuple):
    values: pa.Array
    """Those that are not blank."""
    numbers: Ints
    """From 0."""
    count_with_blanks: int


def split_lines(text: bytes | memoryview) -> Lines:
    characters = np.frombuffer(text, np.uint8)[len(BYTE_ORDER_MARK) if text[:3] == BYTE_ORDER_MARK else 0 :]
    blocks = range(0, len(characters), _CACHED_BYTES)
    ends = [np.flatnonzero(characters[:-1][start : start + _CACHED_BYTES] == ord("\n")) + start + 1 for start in blocks]
    bounds = np.concatenate([[0], *ends, [len(characters)]]).astype(np.int32)
    values = pa.Array.from_buffers(pa.binary(), len(bounds) - 1, [None, pa.py_buffer(bounds), pa.py_buffer(characters)])
    if not len(characters) or (characters.take(bounds[:-1]) <= ord(" ")).any():
        has_content = pc.match_substring_regex(values, r"\S")
        return Lines(values.filter(has_content), np.flatnonzero(np.asarray(has_content)), len(values))
    return Lines(values, np.arange(len(values)), len(values))
