"""Makes a record's headers into fields of its event."""

from collections.abc import Collection, Iterable, Mapping

import msgspec

from streamer.engine.envelopes.rewriting import UnopenableError, rewrite
from streamer.engine.envelopes.unwrapping import parse_object
from streamer.engine.events import Events

Headers = Iterable[tuple[str, bytes | None]]


def with_headers(events: Events, by_offset: Mapping[int, Headers], names: Collection[str]) -> Events:
    """A header stands before a field of the same name, and the last of several before the others."""

    def merge(record: bytes, offset: int) -> list[bytes]:
        fields = {name: _text(name, value) for name, value in by_offset[offset] if name in names and value is not None}
        return [msgspec.json.encode(parse_object(record) | fields) if fields else record]

    return rewrite(events, merge)


def _text(name: str, value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        raise UnopenableError(f"the header {name} is not text in UTF-8") from None
