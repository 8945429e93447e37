"""Reads JSON that does not keep to a line for each event: an array of objects, or objects spread over lines."""

import re
from collections.abc import Iterable, Iterator

import duckdb
import numpy as np
import pyarrow as pa

from streamer.adapters.files.chunk import CHUNK_BYTES, Chunk, UnreadableError
from streamer.engine.events import Events
from streamer.engine.fold.limits import MAX_EVENT_BYTES, TOO_LARGE

_BATCH_EVENTS = 16
"""So few that even the largest fit in memory together."""
# Events are sent on as JSON Lines, and JSON has line breaks only between its tokens.
_QUERY = f"""SELECT encode(replace(json, chr(10), ' '))
    FROM read_json_objects(?, format = 'auto', maximum_object_size = {MAX_EVENT_BYTES})"""


def read_json_document(path: str, origin: str) -> Iterator[Chunk]:
    """`path` holds UTF-8 with Unix line ends. Events are numbered from 1."""
    first = 1
    with duckdb.connect(config={"threads": 1}) as database:
        database.execute("SET enable_progress_bar = false")
        try:
            for values in _gathered(database.sql(_QUERY, params=[path]).to_arrow_reader(_BATCH_EVENTS)):
                yield Chunk(Events(values, first + np.arange(len(values)), f"{origin}item "))
                first += len(values)
        except (duckdb.InvalidInputException, OSError) as error:
            raise UnreadableError(_cause(str(error))) from None


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Array]:
    pieces, size = [], 0
    for batch in batches:
        pieces.append(batch.column(0))
        size += batch.get_total_buffer_size()
        if size >= CHUNK_BYTES:
            yield pa.concat_arrays(pieces)
            pieces, size = [], 0
    if pieces:
        yield pa.concat_arrays(pieces)


def _cause(message: str) -> str:
    """DuckDB's own words name the temporary copy, and advise on its options."""
    if "maximum_object_size" in message:
        return f"{TOO_LARGE}, or a bracket is never closed"
    fault = re.search(r"in (?:record/value|line) (\d+): ([^.]+)", message)
    # It counts from 2.
    return f"not valid JSON near item {int(fault[1]) - 1}: {fault[2]}" if fault else "not valid JSON; is it cut short?"
