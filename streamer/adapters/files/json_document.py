"""Reads JSON that does not keep to a line for each event: an array of objects, or objects spread over lines."""

import re
from collections.abc import Iterator

import duckdb
import numpy as np

from streamer.adapters.files.chunk import Chunk, UnreadableError
from streamer.engine.fold.events import Events
from streamer.engine.fold.limits import MAX_EVENT_BYTES, TOO_LARGE

_BATCH_EVENTS = 16_384
# Events are sent on as JSON Lines, and JSON has line breaks only between its tokens.
_QUERY = f"""SELECT encode(replace(json, chr(10), ' '))
    FROM read_json_objects(?, format = 'auto', maximum_object_size = {MAX_EVENT_BYTES})"""


def read_json_document(path: str, origin: str) -> Iterator[Chunk]:
    """`path` holds UTF-8 with Unix line ends. Events are numbered from 1."""
    first = 1
    with duckdb.connect(config={"threads": 1}) as database:
        try:
            for batch in database.sql(_QUERY, params=[path]).to_arrow_reader(_BATCH_EVENTS):
                yield Chunk(Events(batch.column(0), first + np.arange(len(batch)), f"{origin}item "))
                first += len(batch)
        except (duckdb.InvalidInputException, OSError) as error:
            raise UnreadableError(_cause(str(error))) from None


def _cause(message: str) -> str:
    """DuckDB's own words name the temporary copy, and advise on its options."""
    if "maximum_object_size" in message:
        return f"{TOO_LARGE}, or a bracket is never closed"
    fault = re.search(r"in (?:record/value|line) (\d+): ([^.]+)", message)
    # It counts from 2.
    return f"not valid JSON near item {int(fault[1]) - 1}: {fault[2]}" if fault else "not valid JSON; is it cut short?"
