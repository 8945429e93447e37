"""Schema Registry's framing: a zero byte, the id of the writer's schema in four more, and the body."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from streamer.engine.envelopes.rewriting import UnopenableError, rewrite
from streamer.engine.events import Events

Decoder: TypeAlias = Callable[[bytes], bytes]
"""From a body to JSON."""

_MAGIC = b"\0"
_FRAME_BYTES = 5


def frames_in(values: pa.Array) -> list[bytes]:
    """The distinct ones, including any that are cut short."""
    framed = values.filter(pc.starts_with(values, _MAGIC))
    frames: list[bytes] = pc.unique(pc.binary_slice(framed, 0, _FRAME_BYTES)).to_pylist()
    return frames


def schema_id(frame: bytes) -> int | None:
    """None if no registry could have given it out."""
    number = int.from_bytes(frame[1:], signed=True)
    return number if len(frame) == _FRAME_BYTES and number >= 0 else None


def unframe(events: Events, decoders: Mapping[bytes, Decoder], max_bytes: int) -> Events:
    """The first events, up to about `max_bytes` of JSON. There is a decoder for each frame; plain records pass."""

    def open_record(record: bytes, _: int) -> tuple[bytes]:
        decoder = decoders.get(record[:_FRAME_BYTES])
        return (decoder(record[_FRAME_BYTES:]) if decoder else record,)

    return rewrite(events, open_record, max_bytes)


def refusing(reason: str) -> Decoder:
    def refuse(_: bytes) -> bytes:
        raise UnopenableError(reason)

    return refuse
