"""Runs a source's query over events, and hands back its columns."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache

import duckdb
import pyarrow as pa

from streamer.config import Source, Tap
from streamer.config.expressions import Field, parse_field
from streamer.engine.fold.query import TIME, fields_read, literal, reading_query

_CAREFUL_READS = 16
"""After one odd event more are likely, and a failed attempt is wasted."""


@cache
def _sealed_database() -> duckdb.DuckDBPyConnection:
    """One thread, since a second core is a second worker's; no way to reach a file or the network."""
    return duckdb.connect(config={"threads": 1, "enable_external_access": False, "python_enable_replacements": False})


class _Input:
    """A table whose content can be swapped, so that a query on it is parsed only once."""

    table = pa.table({"value": pa.array([], pa.binary())})

    def __arrow_c_schema__(self) -> object:
        return self.table.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.__arrow_c_stream__(requested_schema)


class Reader:
    def __init__(self, source: Source, taps: Mapping[str, Tap]) -> None:
        self._input, self._connection = _Input(), _sealed_database().cursor()
        self._connection.execute(f"SET TimeZone = {literal(source.time.zone if source.time else 'UTC')}")
        self._connection.register("events", self._input)
        self._hopeful, self._careful = (
            self._connection.sql(f"FROM {reading_query(source, taps, careful=careful)}") for careful in (False, True)
        )
        self._unread_times = parse_field(source.time.field).column(f"unreadable_{TIME}") if source.time else None
        self._careful_reads_left = 0
        self._never_seen = {field for field, _ in fields_read(source, taps)}
        self.objects_read = 0

    def read(self, values: pa.Array) -> pa.RecordBatch:
        self._input.table = pa.table({"value": values})
        columns = self._read_hopefully()
        if columns is None:
            columns = _columns(self._careful)
        del self._input.table
        self.objects_read += columns["broken"].false_count
        self._never_seen = {field for field in self._never_seen if not columns[field.column("missing")].false_count}
        return columns

    @property
    def absent_fields(self) -> list[Field]:
        """The fields that no event so far has had, which is usually a typo."""
        return sorted(self._never_seen) if self.objects_read else []

    def _read_hopefully(self) -> pa.RecordBatch | None:
        """Both queries give the same result wherever this one gives any."""
        if self._careful_reads_left:
            self._careful_reads_left -= 1
            return None
        with suppress(duckdb.InvalidInputException, duckdb.ConversionException):
            columns = _columns(self._hopeful)
            if self._unread_times is None or columns[self._unread_times].null_count == len(columns):
                return columns
        self._careful_reads_left = _CAREFUL_READS
        return None


def _columns(query: duckdb.DuckDBPyRelation) -> pa.RecordBatch:
    return query.to_arrow_table().combine_chunks().to_batches()[0]
