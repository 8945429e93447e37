"""Takes the records of a fetch out of Schema Registry's framing, and adds the headers that a source reads."""

from collections.abc import Iterator
from typing import TypeAlias

from streamer.adapters.kafka.batches import MAX_BYTES
from streamer.adapters.kafka.wire import Fetched
from streamer.adapters.registry.schemas import Registry
from streamer.config import Source
from streamer.engine.envelopes.framing import frames_in, unframe
from streamer.engine.envelopes.headers import with_headers
from streamer.engine.events import Events

Lots: TypeAlias = Iterator[tuple[Events, int]]
"""Events, with the offset that follows them."""


def opened(lots: Lots, fetched: Fetched, source: Source, registry: Registry | None) -> Lots:
    """Going through the result may raise SchemasWanted."""
    if registry:
        lots = _unframed(lots, registry)
    if source.headers:
        by_offset = dict(fetched.headers())
        lots = ((with_headers(events, by_offset, source.headers), next_offset) for events, next_offset in lots)
    return lots


def _unframed(lots: Lots, registry: Registry) -> Lots:
    for events, next_offset in lots:
        decoders = registry.decoders(frames_in(events.values)) if len(events) else {}
        if not decoders:
            yield events, next_offset
        # As JSON, Avro can be many times as large, so a lot may have to be split.
        while decoders and len(events):
            first = unframe(events, decoders, MAX_BYTES)
            events = events[len(first) :]
            yield first, int(events.offsets[0]) if len(events) else next_offset
