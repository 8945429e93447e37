"""Makes the engine's events of a fetch's records."""

from collections.abc import Iterator

from streamer.adapters.kafka.wire import Fetched
from streamer.engine.events import Events
from streamer.times import MILLISECOND


def events_of(fetched: Fetched, origin: str, *, with_times: bool) -> Iterator[tuple[Events, int]]:
    """Events without the tombstones, each lot with the offset that follows it."""
    for values, offsets, timestamps, next_offset in fetched.batches():
        if next_offset > fetched.offset:
            kept = values.is_valid().to_numpy(zero_copy_only=False) if values.null_count else slice(None)
            times = timestamps[kept] * MILLISECOND if with_times else None
            yield Events(values.drop_null(), offsets[kept], origin, times), next_offset
