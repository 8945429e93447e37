"""Writes columns of text as JSON objects. A step that no byte of a column calls for is left out, which most are."""

import json
from collections.abc import Callable, Iterator
from itertools import groupby

import pyarrow as pa
import pyarrow.compute as pc

from streamer.adapters.files.tables import Column, Part

# The backslash comes first, since the other escapes bring in more of them.
_ESCAPED = b'\\"' + bytes(range(0x20))


def bytes_in(cells: pa.Array, among: bytes) -> list[int]:
    """Those of `among` that the cells may hold."""
    data = bytes(cells.buffers()[2] or b"")
    return [each for each in among if each in data]


def as_text(cells: pa.Array) -> pa.Array:
    """Trimmed, and null where it is not UTF-8."""
    try:
        texts = cells.cast(pa.string())
    except pa.ArrowInvalid:
        is_text = [each.decode(errors="ignore").encode() == each for each in cells.to_pylist()]
        texts = pc.if_else(is_text, cells, None).cast(pa.string())
    if bytes_in(texts, b'"'):
        # After a separator and a space, the parser does not see that a cell is quoted.
        texts = pc.replace_substring_regex(texts, r'^ +"([^"]*)" *$', r"\1")
    # The last three bytes begin the wider spaces, such as the one that does not break.
    return pc.utf8_trim_whitespace(texts) if bytes_in(texts, b" \t\r\n\xc2\xe2\xe3") else texts


def json_objects(layout: Part, cells: Callable[[Column], pa.Array], rows: int) -> pa.Array:
    """Binary, and null where any cell is."""
    runs = groupby(_pieces(layout, cells), _is_text)
    joined = [piece for is_text, run in runs for piece in (["".join(map(str, run))] if is_text else run)]
    return (pc.binary_join_element_wise(*joined, "") if layout else pa.repeat("{}", rows)).view(pa.binary())


def _pieces(part: Part, cells: Callable[[Column], pa.Array]) -> Iterator[str | pa.Array]:
    """As a closure that calls itself, it would keep each batch until the cycle collector ran."""
    if isinstance(part, Column):
        yield from ('"', _escaped(cells(part)), '"')
        return
    yield "{"
    for place, (key, each) in enumerate(part.items()):
        yield f"{',' if place else ''}{json.dumps(key, ensure_ascii=False)}:"
        yield from _pieces(each, cells)
    yield "}"


def _is_text(piece: object) -> bool:
    return isinstance(piece, str)


def _escaped(texts: pa.Array) -> pa.Array:
    for character in map(chr, bytes_in(texts, _ESCAPED)):
        texts = pc.replace_substring(texts, character, json.dumps(character)[1:-1])
    return texts
