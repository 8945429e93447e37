"""Sorts more rows than memory holds. They must be short, since DuckDB keeps thousands of them at hand."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa

from streamer.errors import StreamerError

_MEMORY = "96MB"
_ROWS_AT_ONCE = 120_000
"""Each write is a query that must be planned."""


class Spool:
    def __init__(self, database: duckdb.DuckDBPyConnection) -> None:
        self._database = database
        self._unwritten: list[pa.Table] = []
        self.size = self._written = 0

    def add(self, rows: pa.Table) -> None:
        if len(rows):
            self._unwritten.append(rows)
            self.size += len(rows)
        if self.size - self._written >= _ROWS_AT_ONCE:
            self._write()

    def in_order_of(self, column: str, batch_rows: int) -> Iterator[pa.RecordBatch]:
        """Rows that tie stay in the order in which they were added."""
        self._write()
        if self.size:
            yield from self._database.sql(f"FROM spool ORDER BY {column} NULLS FIRST, rowid").to_arrow_reader(
                batch_rows
            )

    def _write(self) -> None:
        if self._unwritten:
            relation = self._database.from_arrow(pa.concat_tables(self._unwritten))
            relation.insert_into("spool") if self._written else relation.create("spool")
            self._unwritten, self._written = [], self.size


@contextmanager
def temporary_spool() -> Iterator[Spool]:
    with tempfile.TemporaryDirectory(prefix="streamer-") as directory:
        settings = {"memory_limit": _MEMORY, "threads": "1", "temp_directory": str(Path(directory, "spill"))}
        try:
            with duckdb.connect(config={**settings}) as database:
                database.execute("SET enable_progress_bar = false")
                yield Spool(database)
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise StreamerError(f"cannot sort in {directory} (set TMPDIR): {str(error).splitlines()[0]}") from None
