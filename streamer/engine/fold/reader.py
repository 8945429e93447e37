"""Runs a source's query over events, and hands back its columns."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache

import duckdb
import numpy as np
import pyarrow as pa

from streamer.arrays import Bools
from streamer.config import Source, Tap
from streamer.config.expressions import Field
from streamer.engine.fold.query import fields_read, literal, reading_query

_CAREFUL_READS = 16
"""After one odd event more are likely, and a failed attempt is wasted."""

_being_read: dict[int, pa.Array] = {}
"""By the reader's id. DuckDB plans a query on a table anew each time, in 2 ms, but not one on a function's result."""


@cache
def _sealed_database() -> duckdb.DuckDBPyConnection:
    """One thread, since a second core is a second worker's; no way to reach a file or the network."""
    database = duckdb.connect(
        config={"threads": 1, "enable_external_access": False, "python_enable_replacements": False}
    )
    for name, kind in (("texts", "VARCHAR[]"), ("blobs", "BLOB[]")):
        database.create_function(name, _events_of, ["BIGINT"], kind, type="arrow", side_effects=True)  # type: ignore
    return database


def _events_of(readers: pa.Array) -> pa.Array:
    values = _being_read[readers[0].as_py()]
    return pa.ListArray.from_arrays([0, len(values)], values)


def flags(columns: pa.RecordBatch, name: str) -> Bools:
    return np.asarray(columns[name]).view(bool)


class Reader:
    def __init__(self, source: Source, taps: Mapping[str, Tap]) -> None:
        self._source, self._taps = source, taps
        self._connection = _sealed_database().cursor()
        self._connection.execute(f"SET TimeZone = {literal(source.time.zone if source.time else 'UTC')}")
        self._prepared: dict[str, duckdb.Statement] = {}
        self._careful_reads_left = 0
        self._never_seen = {field for field, _ in fields_read(source, taps)}
        self.objects_read = 0

    def read(self, values: pa.Array) -> pa.RecordBatch:
        values = (values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values).cast(pa.binary())
        columns = self._read_hopefully(values)
        if columns is None:
            columns = self._run(values, careful=True)
        self.objects_read += len(columns) - int(np.count_nonzero(flags(columns, "broken")))
        self._never_seen = {field for field in self._never_seen if flags(columns, field.column("missing")).all()}
        return columns

    @property
    def absent_fields(self) -> list[Field]:
        """The fields that no event so far has had, which is usually a typo."""
        return sorted(self._never_seen) if self.objects_read else []

    def _read_hopefully(self, values: pa.Array) -> pa.RecordBatch | None:
        """Both queries agree wherever this one gives a result."""
        if self._careful_reads_left:
            self._careful_reads_left -= 1
            return None
        with suppress(pa.ArrowInvalid, duckdb.InvalidInputException, duckdb.ConversionException):
            if (texts := _as_texts_of_objects(values)) is not None:
                columns = self._run(texts, careful=False)
                if not flags(columns, "needs_care").any():
                    return columns
        self._careful_reads_left = _CAREFUL_READS
        return None

    def _run(self, values: pa.Array, *, careful: bool) -> pa.RecordBatch:
        name = "careful" if careful else "hopeful"
        if name not in self._prepared:
            json = f"TRY(decode(value)) AS json FROM (SELECT unnest(blobs({id(self)})) AS value)"
            events = f"(SELECT {json})" if careful else f"(SELECT unnest(texts({id(self)})) AS json)"
            query = reading_query(self._source, self._taps, events, careful=careful)
            self._connection.execute(f"PREPARE {name} AS FROM {query}")
            (self._prepared[name],) = self._connection.extract_statements(f"EXECUTE {name}")
        _being_read[id(self)] = values
        try:
            return self._connection.sql(self._prepared[name]).to_arrow_table().combine_chunks().to_batches()[0]
        finally:
            del _being_read[id(self)]


def _as_texts_of_objects(values: pa.Array) -> pa.Array | None:
    """None unless each begins with a brace. Arrow's checks, which go value by value, take four times as long."""
    _, bounds, characters = values.buffers()
    bounds, characters = (
        np.frombuffer(bounds, np.int32, len(values) + 1, 4 * values.offset),
        np.frombuffer(characters, np.uint8),
    )
    if (bounds[:-1] == bounds[1:]).any() or (characters.take(bounds[:-1]) != ord("{")).any():
        return None
    is_ascii = characters[bounds[0] : bounds[-1]].max(initial=0) < 0x80
    return values.view(pa.string()) if is_ascii else values.cast(pa.string())
