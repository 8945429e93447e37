"""Reads CSV and its relatives. Every cell stays text until an expression says what it is."""

import csv
import io
import tempfile
from bisect import bisect
from collections.abc import Iterator
from functools import partial, reduce
from itertools import takewhile
from pathlib import Path
from statistics import mode
from typing import BinaryIO, TypeAlias

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from streamer.adapters.files.cells import as_text, bytes_in, json_objects
from streamer.adapters.files.chunk import Chunk, UnreadableError
from streamer.adapters.files.numerals import Numerals, likely_mark
from streamer.adapters.files.tables import Column, Wanted, chunk_of
from streamer.arrays import Bools, Ints
from streamer.engine.log import Rejection

MAX_TITLE_ROWS = 50
MAX_COLUMNS = 16_384
MAX_MISSHAPEN_ROWS = 200_000
"""That wait in memory to be reported."""
_SAMPLE_BYTES = 100_000
_BLOCK_BYTES = 2 << 20
_RUNAWAY = "a quote opens here and takes in the rows after it; close it, or write it twice inside quotes"

_Rows: TypeAlias = tuple[pa.RecordBatch, Ints, list[arrow_csv.InvalidRow]]
"""A batch, its rows' numbers, and the ragged rows among them."""


def read_delimited(file: BinaryIO, sample: bytes, wanted: Wanted, origin: str) -> Iterator[Chunk]:
    """`sample` is the file's start. Rows are numbered as a spreadsheet would number them."""
    text = sample[:_SAMPLE_BYTES].decode("utf-8-sig", errors="replace")
    delimiter = _sniff_delimiter(text, wanted)
    rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
    header_row, names = _find_header(rows[:MAX_TITLE_ROWS], wanted)
    if len(names) > MAX_COLUMNS:
        raise UnreadableError(f"it has more than {MAX_COLUMNS:,} columns")
    layout, mark = wanted.layout(names), likely_mark(rows[header_row:], delimiter)
    numerals = [Numerals(f"the column {name.strip()!r}", mark) for name in names]

    def cells(batch: pa.RecordBatch, column: Column) -> pa.Array:
        texts = as_text(batch.column(column.place))
        if column.is_number:
            texts = numerals[column.place].plain(texts)
        return texts if column.is_read else texts.fill_null("")

    for batch, numbers, skipped in _parsed(file, delimiter, len(names)):
        kept = reduce(np.logical_or, map(_is_filled, batch.columns)) & (numbers > header_row)
        filled = (row for row in skipped if row.number > header_row and row.text.strip(f"{delimiter} \t"))
        unusable = [_misshapen(row, origin) for row in filled]
        for row, lines in _runaway_quotes(batch, delimiter):
            unusable.append(Rejection(None, f"{origin}{numbers[row]}", lines, _RUNAWAY))
            kept[row] = False
        for row in _totals(batch.column(0), kept):
            unusable.append(Rejection(None, f"{origin}{numbers[row]}", 1, "a row of totals is no event"))
            kept[row] = False
        events = json_objects(layout, partial(cells, batch), len(batch))
        yield chunk_of(events if kept.all() else events.filter(kept), numbers[kept], origin, unusable)


def _parsed(file: BinaryIO, delimiter: str, width: int) -> Iterator[_Rows]:
    places = [str(place) for place in range(width)]
    ragged: list[arrow_csv.InvalidRow] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip" if len(ragged) <= MAX_MISSHAPEN_ROWS else "error"

    try:
        batches = arrow_csv.open_csv(
            file,
            arrow_csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES, column_names=places),
            arrow_csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(places, pa.binary())),
        )
        yield from _numbered(batches, ragged)
    except pa.ArrowInvalid:
        if len(ragged) > MAX_MISSHAPEN_ROWS:
            raise UnreadableError(f"from row {ragged[0].number} on, most rows lack the header's shape") from None
        raise UnreadableError(f"a row is longer than {_BLOCK_BYTES >> 20} MiB, or a quote is never closed") from None


def _is_filled(column: pa.Array) -> Bools:
    return np.asarray(pc.binary_length(column)) > 0


def _totals(first_column: pa.Array, kept: Bools) -> list[int]:
    """The last row, if it alone is headed as totals. Without a time to lack, it would count as an event."""
    last = np.flatnonzero(kept)[-1:].tolist()
    is_headed = partial(pc.match_substring_regex, pattern=r"^ *(grand )?(totals?|sum):? *$", ignore_case=True)
    return [row for row in last if is_headed(first_column[row]).as_py() and is_headed(first_column).true_count == 1]


def _runaway_quotes(batch: pa.RecordBatch, delimiter: str) -> Iterator[tuple[int, int]]:
    """The rows in which a cell has swallowed lines that have the shape of rows, each with its number of lines."""
    for column in batch.columns:
        if bytes_in(column, b"\n"):
            for row in np.flatnonzero(np.asarray(pc.count_substring(column, "\n"))).tolist():
                swallowed = [line for line in column[row].as_py().splitlines()[1:] if line]
                shaped = [line.count(delimiter.encode()) == batch.num_columns - 1 for line in swallowed]
                # The last line is cut short where another stray quote ends the cell.
                if any(shaped) and all(shaped[:-1]):
                    yield row, 1 + len(swallowed)


def _numbered(batches: arrow_csv.CSVStreamingReader, ragged: list[arrow_csv.InvalidRow]) -> Iterator[_Rows]:
    """The parser, which adds to `ragged`, runs ahead."""
    last = 0
    for batch in filter(len, batches):
        known = [row.number for row in ragged[:]]
        numbers = np.setdiff1d(last + 1 + np.arange(len(batch) + len(known)), np.array(known, np.int64), True)[
            : len(batch)
        ]
        last = int(numbers[-1])
        skipped = ragged[: bisect(known, last)]
        del ragged[: len(skipped)]
        yield batch, numbers, skipped
    yield pa.RecordBatch.from_pylist([], batches.schema), np.zeros(0, np.int64), ragged


def _misshapen(row: arrow_csv.InvalidRow, origin: str) -> Rejection:
    lines = len([line for line in row.text.splitlines() if line])
    reason = f"the row has {row.actual_columns} columns, and the header {row.expected_columns}"
    return Rejection(None, f"{origin}{row.number}", lines, _RUNAWAY if lines > 1 else reason)


def _sniff_delimiter(text: str, wanted: Wanted) -> str:
    """A title can hold any punctuation, so this begins at the line that mentions most fields, or the longest block."""
    lines = text.splitlines()[:200]
    names = [field.path[0].casefold() for field, _ in wanted.reads]

    def likelihood(place: int) -> tuple[int, int]:
        block = list(takewhile(str.strip, lines[place:]))
        return sum(name in lines[place].casefold() for name in names), len(block)

    start = max(range(min(len(lines), MAX_TITLE_ROWS)), key=likelihood)
    with tempfile.TemporaryDirectory() as directory, duckdb.connect() as database:
        path = Path(directory, "sample.csv")
        path.write_text("\n".join(line for line in lines[start:] if line.strip()), encoding="utf-8")
        query = "SELECT Delimiter FROM sniff_csv(?, all_varchar = true, ignore_errors = true)"
        return str(database.execute(query, [str(path)]).fetchall()[0][0])


def _find_header(rows: list[list[str]], wanted: Wanted) -> tuple[int, list[str]]:
    """Its number from 1, and a name for each column.

    It is the first row that names most of the config's fields and, of those, is as wide as the table.
    """
    filled = [(number, cells) for number, cells in enumerate(rows, 1) if any(cells)] or [(1, [""])]
    usual_reach = mode(_reach(cells) for _, cells in reversed(filled))

    def fitness(row: tuple[int, list[str]]) -> tuple[int, bool]:
        cells = row[1]
        return sum(bool(wanted.paths_for(cell, cells)) for cell in cells), _reach(cells) >= usual_reach

    number, names = max(filled, key=fitness)
    below = [cells for each, cells in filled if each > number]
    width = mode([len(cells) for cells in below] or [len(names)])
    # Some programs end the header with a separator but not the rows, or the reverse.
    if _reach(names) <= width and all(_reach(cells) <= len(names) for cells in below):
        return number, (names + [""] * width)[:width]
    return number, names


def _reach(cells: list[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)
