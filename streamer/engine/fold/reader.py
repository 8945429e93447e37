"""Runs a source's query over events, and hands back its columns."""

from collections.abc import Mapping
from functools import cache

import duckdb
import pyarrow as pa

from streamer.config import Metric, Source
from streamer.config.expressions import Field
from streamer.engine.fold.query import fields_read, literal, reading_query


@cache
def _sealed_database() -> duckdb.DuckDBPyConnection:
    """One thread, since a second core is a second worker's; no way to reach a file or the network."""
    return duckdb.connect(config={"threads": 1, "enable_external_access": False, "python_enable_replacements": False})


class Reader:
    def __init__(self, source: Source, metrics: Mapping[str, Metric]) -> None:
        self._connection = _sealed_database().cursor()
        self._connection.execute(f"SET TimeZone = {literal(source.time.zone if source.time else 'UTC')}")
        self._hopeful_query = reading_query(source, metrics, expect_broken=False)
        self._careful_query = reading_query(source, metrics, expect_broken=True)
        self._never_seen = {field for field, _ in fields_read(source, metrics)}
        self.objects_read = 0

    def read(self, values: pa.Array) -> pa.RecordBatch:
        self._connection.register("events", pa.table({"value": values}))
        try:
            columns = self._run(self._hopeful_query)
        except (duckdb.InvalidInputException, duckdb.ConversionException):
            columns = self._run(self._careful_query)
        finally:
            self._connection.unregister("events")
        self.objects_read += columns["broken"].false_count
        self._never_seen = {field for field in self._never_seen if not columns[field.column("missing")].false_count}
        return columns

    @property
    def absent_fields(self) -> list[Field]:
        """The fields that no event so far has had, which is usually a typo."""
        return sorted(self._never_seen) if self.objects_read else []

    def _run(self, query: str) -> pa.RecordBatch:
        table = self._connection.sql(f"FROM {query}").to_arrow_table()
        return table.combine_chunks().to_batches()[0]
