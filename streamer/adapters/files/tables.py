"""Turns a table's rows into JSON events, so that every format takes one path through the engine."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from streamer.adapters.files.chunk import Chunk
from streamer.arrays import Ints
from streamer.config.expressions import Field, Kind
from streamer.engine.fold.events import Events
from streamer.engine.fold.query import literal
from streamer.engine.log import Rejection
from streamer.errors import StreamerError


@dataclass(frozen=True)
class Wanted:
    """What the config reads from a source's events."""

    reads: Sequence[tuple[Field, str]]
    keep_other_columns: bool = False

    def paths_for(self, column: str, columns: Sequence[str]) -> list[tuple[str, ...]]:
        """Where a column belongs in the event: it can hold a whole field, as a.b does, or a structure around one."""
        paths = [path for field, _ in self.reads for path in (field.path, field.path[:1])]
        return [path for path in dict.fromkeys(paths) if column in _matching(".".join(path), columns)]

    def is_number(self, path: tuple[str, ...]) -> bool:
        return (Field(path), Kind.NUMBER) in self.reads


def _matching(name: str, columns: Sequence[str]) -> list[str]:
    """A header's letter case and surrounding spaces matter only where two columns differ in nothing else."""
    return [name] if name in columns else [each for each in columns if each.strip().casefold() == name.casefold()]


@cache
def _database() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config={"enable_external_access": False, "python_enable_replacements": False})
    database.execute("SET GLOBAL TimeZone = 'UTC'")
    return database


class TableReader:
    def __init__(
        self,
        schema: pa.Schema,
        wanted: Wanted,
        origin: str,
        cell: Callable[[str, int, bool], str] = lambda sql, *_: sql,
    ) -> None:
        """`cell` may rewrite the SQL for a column's value, given its place and whether it should be a number."""
        self._origin, self._connection = origin, _database().cursor()
        self.columns: list[int] = []
        """The places of the columns that are used."""
        event: dict[str, Any] = {}
        for place, column in enumerate(schema):
            is_bytes = pa.types.is_binary(column.type)
            value = f"decode(c{place})" if is_bytes else f"c{place}"
            paths = wanted.paths_for(column.name, schema.names)
            for path in paths:
                self._put(event, path, cell(value, place, wanted.is_number(path)))
            if wanted.keep_other_columns and column.name and not paths:
                event.setdefault(column.name, f"TRY({value})")
            if paths or wanted.keep_other_columns:
                self.columns.append(place)
        self.columns = self.columns or [0]
        self._query = f"SELECT TRY(encode({_json_object(event)}::VARCHAR)) FROM rows"

    def chunk(self, rows: pa.RecordBatch, numbers: Ints, unusable: Iterable[Rejection] = ()) -> Chunk:
        """`rows` has just the `columns` that are used."""
        self._connection.register("rows", pa.table(rows.columns, names=[f"c{place}" for place in self.columns]))
        values = self._connection.sql(self._query).to_arrow_table().column(0)
        is_text = values.is_valid().to_numpy()
        not_text = [Rejection(None, f"{self._origin}{number}", 1, "not UTF-8 text") for number in numbers[~is_text]]
        return Chunk(Events(values.drop_null(), numbers[is_text], self._origin), [*unusable, *not_text])

    def _put(self, event: dict[str, Any], path: tuple[str, ...], value: str) -> None:
        for part in path[:-1]:
            event = event.setdefault(part, {})
            if not isinstance(event, dict):
                break
        if not isinstance(event, dict) or path[-1] in event:
            raise StreamerError(f"{self._origin} more than one column is called {'.'.join(path)!r}")
        event[path[-1]] = value


def read_batches(
    schema: pa.Schema, batches: Callable[[list[str]], Iterable[pa.RecordBatch]], wanted: Wanted, origin: str
) -> Iterator[Chunk]:
    """`batches` reads the named columns. Rows are numbered from 1."""
    reader, first = TableReader(schema, wanted, origin), 1
    for batch in batches([schema.names[place] for place in reader.columns]):
        yield reader.chunk(batch, first + np.arange(len(batch)))
        first += len(batch)


def _json_object(event: dict[str, Any]) -> str:
    pairs = (f"{literal(key)}, {_json_object(each) if isinstance(each, dict) else each}" for key, each in event.items())
    return f"json_object({', '.join(pairs)})"
