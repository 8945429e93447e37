"""Gathers a fetch's record batches into the engine's columns."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from streamer.adapters.kafka.wire import Batch, Fetched
from streamer.arrays import Ints
from streamer.engine.fold.events import Events
from streamer.times import MILLISECOND

MAX_BYTES = 16 << 20
"""Of events in memory at a time, however well they were compressed."""
_CHUNK_BYTES = 256 << 10
"""Values are copied out while they are still in the processor's cache."""


def events_of(fetched: Fetched, origin: str, *, with_times: bool) -> Iterator[tuple[Events, int]]:
    """Events without the tombstones, each lot with the offset that follows it."""
    lot = _Lot()
    for batch in fetched.batches(with_timestamps=with_times):
        lot.add(batch)
        if lot.size >= MAX_BYTES:
            yield lot.events(origin, with_times), lot.next_offset
            lot = _Lot()
    if lot.next_offset > fetched.offset:
        yield lot.events(origin, with_times), lot.next_offset


class _Lot:
    def __init__(self) -> None:
        self._chunks: list[pa.Array] = []
        self._values: list[bytes | None] = []
        self._offsets: list[Sequence[int]] = []
        self._timestamps: list[int] = []
        self.size = self.next_offset = 0

    def add(self, batch: Batch) -> None:
        self.next_offset = batch.next_offset
        if not batch.values:
            return
        self._values += batch.values
        self._timestamps += batch.timestamps
        last = self._offsets[-1] if self._offsets else None
        if isinstance(last, range) and isinstance(batch.offsets, range) and last.stop == batch.offsets.start:
            self._offsets[-1] = range(last.start, batch.offsets.stop)
        else:
            self._offsets.append(batch.offsets)
        if len(self._values) * (len(batch.values[0] or b"") + 64) >= _CHUNK_BYTES:
            self._flush()

    def events(self, origin: str, with_times: bool) -> Events:
        self._flush()
        values = pa.chunked_array(self._chunks)
        offsets = np.concatenate([np.zeros(0, np.int64), *map(_as_array, self._offsets)])
        kept = values.is_valid().to_numpy() if values.null_count else slice(None)
        times = np.array(self._timestamps, np.int64)[kept] * MILLISECOND if with_times else None
        return Events(values.drop_null(), offsets[kept], origin, times)

    def _flush(self) -> None:
        self._chunks.append(pa.array(self._values, pa.binary()))
        self.size += self._chunks[-1].nbytes
        self._values = []


def _as_array(offsets: Sequence[int]) -> Ints:
    return np.arange(offsets.start, offsets.stop) if isinstance(offsets, range) else np.array(offsets, np.int64)
