"""Turns a table's rows into JSON events, so that every format takes one path through the engine."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeAlias

import duckdb
import numpy as np
import pyarrow as pa

from streamer.adapters.files.chunk import Chunk, UnreadableError
from streamer.arrays import Ints
from streamer.config.expressions import Field, Kind, parse_field
from streamer.config.schema import Time
from streamer.engine.events import Events
from streamer.engine.fold.query import literal
from streamer.engine.log import Rejection


class Column(NamedTuple):
    place: int
    is_read: bool
    is_number: bool = False


Part: TypeAlias = "Column | dict[str, Part]"
"""An event's shape, with the column from which each of its values comes."""


@dataclass(frozen=True)
class Wanted:
    """What the config reads from a source's events."""

    reads: Sequence[tuple[Field, str]]
    keep_other_columns: bool = False
    time: Time | None = None

    @property
    def dates(self) -> Field | None:
        """The time's field, unless the config says how it is spelled."""
        return parse_field(self.time.field) if self.time and not self.time.format else None

    def paths_for(self, column: str, columns: Sequence[str]) -> list[tuple[str, ...]]:
        """Where a column belongs in the event: it can hold a whole field, as a.b does, or a structure around one."""
        paths = [path for field, _ in self.reads for path in (field.path, field.path[:1])]
        return [path for path in dict.fromkeys(paths) if _is_match(column, ".".join(path), columns)]

    def layout(self, columns: Sequence[str]) -> dict[str, Part]:
        event: dict[str, Part] = {}
        counts = Counter(map(str.strip, columns))
        for place, name in enumerate(columns):
            paths = self.paths_for(name, columns)
            for path in paths:
                _put(event, path, Column(place, is_read=True, is_number=(Field(path), Kind.NUMBER) in self.reads))
            # Before there is a config, any column may hold numbers, and one with a twin could never be named in it.
            if self.keep_other_columns and name.strip() and not paths and (self.reads or counts[name.strip()] == 1):
                event.setdefault(name.strip(), Column(place, is_read=False, is_number=not self.reads))
        return event


def _put(event: Part, path: tuple[str, ...], column: Column) -> None:
    for part in path[:-1]:
        event = event.setdefault(part, {}) if isinstance(event, dict) else event
    if not isinstance(event, dict) or path[-1] in event:
        raise UnreadableError(f"more than one column is called {'.'.join(path)!r}")
    event[path[-1]] = column


def _is_match(column: str, name: str, columns: Sequence[str]) -> bool:
    """A header's letter case and surrounding spaces matter only where two columns differ in nothing else."""
    return column == name or (_folded(column) == _folded(name) and name not in columns)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


@cache
def _database() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config={"enable_external_access": False, "python_enable_replacements": False})
    database.execute("SET GLOBAL TimeZone = 'UTC'")
    return database


def read_batches(
    schema: pa.Schema, batches: Callable[[list[str]], Iterable[pa.RecordBatch]], wanted: Wanted, origin: str
) -> Iterator[Chunk]:
    """`batches` reads the named columns. Rows are numbered from 1."""
    layout, connection, first = wanted.layout(schema.names), _database().cursor(), 1

    def sql(part: Part) -> str:
        if isinstance(part, dict):
            return f"json_object({', '.join(f'{literal(key)}, {sql(each)}' for key, each in part.items())})"
        value = f"decode(c{part.place})" if pa.types.is_binary(schema.types[part.place]) else f"c{part.place}"
        return value if part.is_read else f"TRY({value})"

    query = f"SELECT TRY(encode({sql(layout)}::VARCHAR)) FROM rows"
    places = sorted({column.place for column in _columns(layout)}) or [0]
    for batch in batches([schema.names[place] for place in places]):
        connection.register("rows", pa.table(batch.columns, names=[f"c{place}" for place in places]))
        yield chunk_of(connection.sql(query).to_arrow_table().column(0), first + np.arange(len(batch)), origin)
        first += len(batch)


def chunk_of(events: pa.Array, numbers: Ints, origin: str, unusable: Iterable[Rejection] = ()) -> Chunk:
    """An event is null where a cell that is read was no text."""
    is_text = np.asarray(events.is_valid())
    not_text = [Rejection(None, f"{origin}{number}", 1, "not UTF-8 text") for number in numbers[~is_text]]
    return Chunk(Events(events.drop_null(), numbers[is_text], origin), [*unusable, *not_text])


def _columns(part: Part) -> list[Column]:
    return [column for each in part.values() for column in _columns(each)] if isinstance(part, dict) else [part]
