"""Dates such as 01/03/2024, whose order the other dates of their file may settle."""

import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from streamer.adapters.files.chunk import Chunk
from streamer.config.expressions import Field

log = logging.getLogger(__name__)

_SAMPLE_EVENTS = 100
_DATE = r"(?P<first>\d\d?)(?:\\?/|-)(?P<second>\d\d?)(?:\\?/|-)(?P<year>\d{4})"
_REWRITES = {"day": r"\1\4-\3-\2", "month": r"\1\4-\2-\3"}


def with_settled_dates(read: Callable[[], Iterator[Chunk]], field: Field | None, name: str) -> Iterator[Chunk]:
    """Puts the year first, if the file fits only one order. If not, its dates are left for the engine to reject."""
    chunks = read()
    if field is None or (start := next(chunks, None)) is None:
        return chunks
    pattern = rf'(?P<key>{re.escape(json.dumps(field.path[-1], ensure_ascii=False))}\s*:\s*" *){_DATE}'
    if not len(_dates(start.events.values[:_SAMPLE_EVENTS], pattern)):
        return chain([start], chunks)
    orders = _possible_orders(_dates(chunk.events.values, pattern) for chunk in chain([start], chunks))
    if len(orders) != 1:
        return read()
    (order,) = orders
    log.warning(
        "%s: its dates fit only with the %s first, and are read so; live events need a time.format", name, order
    )
    return (_rewritten(chunk, pattern, _REWRITES[order]) for chunk in read())


def _dates(events: pa.Array, pattern: str) -> pa.Array:
    return pc.extract_regex(events, pattern).drop_null()


def _possible_orders(batches: Iterable[pa.Array]) -> set[str]:
    orders = set(_REWRITES)
    for dates in batches:
        for order, month in (("day", "second"), ("month", "first")):
            if (pc.max(pc.struct_field(dates, month).cast(pa.string()).cast(pa.int8())).as_py() or 0) > 12:
                orders.discard(order)
    return orders


def _rewritten(chunk: Chunk, pattern: str, rewrite: str) -> Chunk:
    values = pc.replace_substring_regex(chunk.events.values, pattern, rewrite)
    return replace(chunk, events=replace(chunk.events, values=values))
