"""The one form in which events reach the engine, whatever carried them."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamer.arrays import Ints

BYTE_ORDER_MARK = b"\xef\xbb\xbf"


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


def split_lines(text: bytes) -> tuple[pa.Array, Ints]:
    """The lines that are not blank, with their numbers from 0."""
    text = text.removeprefix(BYTE_ORDER_MARK)
    characters = np.frombuffer(text, np.uint8)
    bounds = np.concatenate([[0], np.flatnonzero(characters[:-1] == ord("\n")) + 1, [len(text)]]).astype(np.int32)
    lines = pa.Array.from_buffers(pa.binary(), len(bounds) - 1, [None, pa.py_buffer(bounds), pa.py_buffer(text)])
    if not text or (characters[bounds[:-1]] <= ord(" ")).any():
        has_content = pc.match_substring_regex(lines, r"\S")
        return lines.filter(has_content), np.flatnonzero(has_content.to_numpy(zero_copy_only=False))
    return lines, np.arange(len(lines))
