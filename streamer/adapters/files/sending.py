"""Feeds files to a running service in the order of event time."""

import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import BinaryIO, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamer.adapters.files.chunk import Chunk
from streamer.adapters.files.spool import Spool, temporary_spool
from streamer.arrays import firsts
from streamer.config import Config
from streamer.engine.envelopes.unwrapping import Unwrapper
from streamer.engine.fold.query import TIME
from streamer.engine.fold.reader import Reader
from streamer.engine.log import Rejection
from streamer.errors import StreamerError

log = logging.getLogger(__name__)

_BATCH_ROWS = 10_000


class Sender(Protocol):
    max_event_bytes: int
    batch_bytes: int

    async def send(self, source: str, events: list[bytes]) -> None:
        """Returns once the events are acknowledged."""


class Sent(NamedTuple):
    events: int
    left_out: int


async def send(
    config: Config, source: str, chunks: Iterable[Chunk], sender: Sender, on_progress: Callable[[float], None]
) -> Sent:
    """Broken events are sent too, first, so that the service's rejected log is the one place to look."""
    sent = 0
    with temporary_spool() as spool, tempfile.TemporaryFile() as texts:
        left_out = _spool_with_times(config, source, chunks, spool, texts, sender.max_event_bytes)
        for events in _in_order(spool, texts, sender.batch_bytes):
            try:
                await sender.send(source, events)
            except StreamerError as error:
                raise StreamerError(f"{error}\n{sent:,} of {spool.size:,} events were acknowledged") from None
            sent += len(events)
            on_progress(sent / spool.size)
    return Sent(sent, left_out)


def _in_order(spool: Spool, texts: BinaryIO, batch_bytes: int) -> Iterator[list[bytes]]:
    def read(start: int, size: int) -> bytes:
        texts.seek(start)
        return texts.read(size)

    for batch in spool.in_order_of("time", _BATCH_ROWS):
        starts, sizes = batch["start"].to_numpy(), batch["size"].to_numpy()
        bounds = np.flatnonzero(firsts(np.cumsum(sizes) // batch_bytes)).tolist()
        for first, end in pairwise([*bounds, len(batch)]):
            yield list(map(read, starts[first:end].tolist(), sizes[first:end].tolist()))


def _spool_with_times(
    config: Config, source: str, chunks: Iterable[Chunk], spool: Spool, texts: BinaryIO, max_bytes: int
) -> int:
    """The events go to `texts`, and their times and places to the spool. Returns how many cannot be sent."""
    settings, left_out = config.sources[source], 0
    reader, unwrapper = Reader(settings, {}), Unwrapper(settings.unwrap)
    for chunk in chunks:
        events, unusable = chunk.events, chunk.unusable
        if len(events):
            values = unwrapper.firsts(events.values)
            times = reader.read(values)[TIME] if settings.time else pa.nulls(len(events), pa.int64())
            sizes = np.asarray(pc.binary_length(events.values), np.int64)
            starts, fits = texts.tell() + np.cumsum(sizes) - sizes, sizes <= max_bytes
            texts.write(b"".join(events.values.to_pylist()))
            spool.add(pa.table({"time": times, "start": starts, "size": sizes}).filter(fits))
            reason = f"the event is larger than {max_bytes:,} bytes"
            unusable = unusable + [
                Rejection(None, f"{events.origin}{each}", 1, reason) for each in events.offsets[~fits]
            ]
        for rejection in unusable:
            log.error("%s: not sent: %s", rejection.position, rejection.reason)
        left_out += sum(rejection.count for rejection in unusable)
    return left_out
