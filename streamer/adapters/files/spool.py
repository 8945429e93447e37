"""Sorts more rows than memory holds. They must be short, since DuckDB keeps thousands of them at hand."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa

from streamer.errors import StreamerError

_MEMORY = "96MB"


class Spool:
    def __init__(self, database: duckdb.DuckDBPyConnection) -> None:
        self._database = database
        self.size = 0

    def add(self, rows: pa.Table) -> None:
        if len(rows):
            relation = self._database.from_arrow(rows)
            relation.insert_into("spool") if self.size else relation.create("spool")
            self.size += len(rows)

    def in_order_of(self, column: str, batch_rows: int) -> Iterator[pa.RecordBatch]:
        """Rows that tie stay in the order in which they were added."""
        if self.size:
            yield from self._database.sql(f"FROM spool ORDER BY {column} NULLS FIRST, rowid").to_arrow_reader(
                batch_rows
            )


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
