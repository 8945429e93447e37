"""Opens JSON inside a string, and makes an event of each element of a batch. The fields around them stay."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

import msgspec
import pyarrow as pa

from streamer.config.expressions import Field, parse_field
from streamer.engine.envelopes.causes import NO_REGISTRY, NOT_AN_OBJECT
from streamer.engine.envelopes.rewriting import UnopenableError, rewrite
from streamer.engine.events import Events

MAX_RECORD_BYTES = 4 << 20
"""As Python objects, a record takes many times its size."""
_TOO_DEEP = "nested too deeply to be opened"
MAX_GROWTH = 32
"""Each event of a batch gets a copy of the fields around it."""

_decode_object = msgspec.json.Decoder(dict[str, Any]).decode


class Unwrapper:
    def __init__(self, fields: Sequence[str]) -> None:
        self._fields = [parse_field(field) for field in fields]

    def open(self, events: Events) -> Events:
        """The events of one batch share its offset."""
        return rewrite(events, lambda record, _: self._events_in(record)) if self._fields else events

    def firsts(self, records: pa.Array) -> pa.Array:
        """Each record's first event, or else the record."""
        return pa.array(map(self._first_in, records.to_pylist()), pa.binary()) if self._fields else records

    def _first_in(self, record: bytes) -> bytes:
        with suppress(UnopenableError, IndexError):
            return self._events_in(record)[0]
        return record

    def _events_in(self, record: bytes) -> list[bytes]:
        documents: Iterable[Any] = [parse_object(record)]
        for field in self._fields:
            documents = chain.from_iterable(map(partial(_opened, field, field.path), documents))
        events, room = [], MAX_GROWTH * len(record)
        try:
            for event in map(msgspec.json.encode, documents):
                events.append(event)
                if (room := room - len(event)) < 0:
                    raise UnopenableError(f"unwrapping makes it more than {MAX_GROWTH} times as large")
        except RecursionError:
            raise UnopenableError(_TOO_DEEP) from None
        return events


def parse_object(record: bytes) -> dict[str, Any]:
    if len(record) > MAX_RECORD_BYTES:
        raise UnopenableError(f"larger than the {MAX_RECORD_BYTES >> 20} MiB that `unwrap` and `headers` can open")
    try:
        return _decode_object(record)
    except RecursionError:
        raise UnopenableError(_TOO_DEEP) from None
    except (msgspec.DecodeError, UnicodeError):
        raise UnopenableError(NO_REGISTRY if record.startswith(b"\0") else NOT_AN_OBJECT) from None


def _opened(field: Field, path: tuple[str, ...], node: Any) -> Iterator[Any]:
    """A copy of `node` for each thing that lies at the end of `path`."""
    if not path:
        content = _parsed(field, node)
        yield from content if isinstance(content, list) else [content]
    elif isinstance(node, dict) and path[0] in node:
        yield from (node | {path[0]: each} for each in _opened(field, path[1:], node[path[0]]))
    elif isinstance(node, list) and path[0].isdecimal() and (place := int(path[0])) < len(node):
        yield from ([*node[:place], each, *node[place + 1 :]] for each in _opened(field, path[1:], node[place]))
    else:
        yield node


def _parsed(field: Field, node: Any) -> Any:
    """Plain text stays as it is, even a log line that begins with a [time]."""
    if not isinstance(node, str) or not node.lstrip().startswith(("{", "[")):
        return node
    try:
        return msgspec.json.decode(node)
    except msgspec.DecodeError:
        if node.lstrip().startswith(("{", "[{")):
            raise UnopenableError(f"{field}: the JSON inside the string is broken") from None
        return node
