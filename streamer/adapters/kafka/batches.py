"""Turns the record batches of a fetch into columns, with no Python code for each record."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import google_crc32c
import numpy as np
import pyarrow as pa
from aiokafka import codec
from aiokafka.errors import CorruptRecordException
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from streamer.adapters.kafka.kernels.walk import MALFORMED, Bodies, Found, find_batches, gather_values
from streamer.arrays import Bools, Ints
from streamer.errors import StreamerError

MAX_BYTES = 16 << 20
"""Of records in memory at a time, however well they were compressed."""

_HEADER = np.dtype(
    [
        ("base_offset", ">i8"),
        ("length", ">i4"),
        ("leader_epoch", ">i4"),
        ("magic", "i1"),
        ("checksum", ">u4"),
        ("attributes", ">i2"),
        ("last_offset_delta", ">i4"),
        ("base_time", ">i8"),
        ("max_time", ">i8"),
        ("producer", ">i8"),
        ("producer_epoch", ">i2"),
        ("base_sequence", ">i4"),
        ("count", ">i4"),
    ]
)
_USUAL_EXPANSION = 16
_MAGIC_AT, _CHECKED_FROM = 16, 21
_SHORTEST_MESSAGE, _SHORTEST_RECORD = 26, 7
_CODEC, _BROKER_TIME, _TRANSACTIONAL, _CONTROL = 0x07, 0x08, 0x10, 0x20
_DECOMPRESSORS: tuple[Callable[[Any], Any], ...] = (
    memoryview,
    codec.gzip_decode,
    codec.snappy_decode,
    codec.lz4_decode,
    codec.zstd_decode,
)


class Batch(NamedTuple):
    """The committed records of one or more of the producers' batches."""

    values: pa.Array
    """A tombstone's is null."""
    offsets: Ints
    timestamps: Ints
    next_offset: int


def read_batches(data: bytes, offset: int, aborted: Sequence[tuple[int, int]]) -> Iterator[Batch]:
    """The records from `offset` on. `aborted` are the producer and first offset of each aborted transaction."""
    headers, starts, ends = _headers(data, offset)
    if not len(headers):
        return
    next_offsets = headers["base_offset"] + headers["last_offset_delta"] + 1
    kept = np.flatnonzero(_is_committed(headers, next_offsets, aborted) & (headers["count"] > 0))
    headers, starts, ends = headers[kept], starts[kept], ends[kept]
    _check_sums(data, headers, starts, ends)
    # Room that is never written takes no memory, while growing bit by bit would leave holes in the heap.
    room, first = min(_USUAL_EXPANSION * len(data), MAX_BYTES + (1 << 20)), 0
    records, size, record_ends = np.empty(room, np.uint8).data, 0, []
    bodies = map(data.__getitem__, map(slice, (starts + _HEADER.itemsize).tolist(), ends.tolist()))
    for after, (compression, body) in enumerate(zip((headers["attributes"] & _CODEC).tolist(), bodies, strict=True), 1):
        body = _DECOMPRESSORS[compression](body)
        start, size = size, size + len(body)
        if size > len(records):
            records, before = np.empty(size + start, np.uint8).data, records[:start]
            records[:start] = before
        records[start:size] = body
        record_ends.append(size)
        if size >= MAX_BYTES and after < len(headers):
            yield _gather(records[:size], record_ends, headers[first:after], offset, int(next_offsets[kept[after - 1]]))
            records, size, record_ends, first = np.empty(room, np.uint8).data, 0, [], after
    yield _gather(records[:size], record_ends, headers[first:], offset, int(next_offsets[-1]))


def _headers(data: bytes, offset: int) -> tuple[NDArray[Any], Ints, Ints]:
    """With where each batch starts and ends."""
    octets, bounds = np.frombuffer(data, np.uint8), np.zeros(len(data) // _SHORTEST_MESSAGE + 1, np.int64)
    count = find_batches(octets, bounds) if data else 0
    starts, ends = bounds[:count], bounds[1 : count + 1]
    if not count:
        return np.zeros(0, _HEADER), starts, ends
    if (ends - starts < _HEADER.itemsize).any() or (octets[starts + _MAGIC_AT] != 2).any():
        raise StreamerError(f"a record at or soon after offset {offset} has a format from before Kafka 0.11")
    return sliding_window_view(octets, _HEADER.itemsize)[starts].view(_HEADER).ravel(), starts, ends


def _is_committed(headers: NDArray[Any], next_offsets: Ints, aborted: Sequence[tuple[int, int]]) -> Bools:
    """An aborted transaction runs from its first offset to its producer's next marker."""
    is_marker = headers["attributes"] & _CONTROL != 0
    is_committed: Bools = ~is_marker
    to_abort, aborting = sorted(aborted, key=lambda each: -each[1]), set()
    for batch in np.flatnonzero(headers["attributes"] & (_TRANSACTIONAL | _CONTROL)).tolist() if aborted else ():
        while to_abort and to_abort[-1][1] < next_offsets[batch]:
            aborting.add(to_abort.pop()[0])
        if is_marker[batch]:
            aborting.discard(headers["producer"][batch])
        elif headers["producer"][batch] in aborting:
            is_committed[batch] = False
    return is_committed


def _check_sums(data: bytes, headers: NDArray[Any], starts: Ints, ends: Ints) -> None:
    checked = map(data.__getitem__, map(slice, (starts + _CHECKED_FROM).tolist(), ends.tolist()))
    wrong = headers[np.fromiter(map(google_crc32c.value, checked), np.int64) != headers["checksum"]]
    if len(wrong):
        raise CorruptRecordException(f"the checksum of the batch at offset {wrong['base_offset'][0]} is wrong")


def _gather(records: memoryview, ends: list[int], headers: NDArray[Any], offset: int, next_offset: int) -> Batch:
    has_deltas = headers["attributes"] & _BROKER_TIME == 0
    bodies = Bodies(
        np.frombuffer(records, np.uint8),
        np.array(ends, np.int64),
        headers["base_offset"].astype(np.int64),
        np.where(has_deltas, headers["base_time"], headers["max_time"]).astype(np.int64),
        has_deltas,
    )
    most = min(int(headers["count"].sum()), len(records) // _SHORTEST_RECORD)
    found = Found(
        np.zeros(most + 1, np.int32), np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, bool)
    )
    count = gather_values(bodies, offset, found)
    if count == MALFORMED:
        raise CorruptRecordException(
            f"a record between offsets {headers['base_offset'][0]} and {next_offset} is malformed"
        )
    buffers = np.packbits(found.has_value[:count], bitorder="little"), found.bounds, records
    values = pa.Array.from_buffers(pa.binary(), count, list(map(pa.py_buffer, buffers)))
    return Batch(values, found.offsets[:count], found.times[:count], next_offset)
