"""Reads CSV and its relatives. Every cell stays text until an expression says what it is."""

import csv
import io
import tempfile
from bisect import bisect
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import BinaryIO

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from streamer.adapters.files.chunk import Chunk
from streamer.adapters.files.numerals import continental_columns, plain_numeral
from streamer.adapters.files.tables import TableReader, Wanted
from streamer.arrays import Ints
from streamer.engine.log import Rejection

MAX_TITLE_ROWS = 50
_BLOCK_BYTES = 2 << 20
_RUNAWAY = "a quote opens here and takes in the rows after it; close it, or write it twice inside quotes"


def read_delimited(file: BinaryIO, sample: bytes, wanted: Wanted, origin: str) -> Iterator[Chunk]:
    """`sample` is the file's start. Rows are numbered as a spreadsheet would number them."""
    text = sample.decode("utf-8-sig", errors="replace")
    delimiter = _sniff_delimiter(text, wanted)
    rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
    header_row, names = _find_header(rows[:MAX_TITLE_ROWS], wanted)
    continental = continental_columns(rows[header_row:], delimiter)

    def cell(sql: str, place: int, is_number: bool) -> str:
        return plain_numeral(f"trim({sql})", is_continental=place in continental) if is_number else f"trim({sql})"

    reader = TableReader(pa.schema([(name, pa.binary()) for name in names]), wanted, origin, cell)
    places = [str(place) for place in range(len(names))]
    ragged: list[arrow_csv.InvalidRow] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    batches = arrow_csv.open_csv(
        file,
        arrow_csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES, column_names=places),
        arrow_csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(places, pa.binary())),
    )
    for batch, numbers, skipped in _numbered(batches, ragged):
        is_filled = reduce(pc.or_, (pc.not_equal(pc.binary_length(column), 0) for column in batch.columns))
        kept = is_filled.to_numpy(zero_copy_only=False) & (numbers > header_row)
        filled = (row for row in skipped if row.number > header_row and row.text.strip(f"{delimiter} \t"))
        unusable = [_misshapen(row, origin) for row in filled]
        for row, lines in _runaway_quotes(batch, delimiter):
            unusable.append(Rejection(None, f"{origin}{numbers[row]}", lines, _RUNAWAY))
            kept[row] = False
        yield reader.chunk(batch.select(reader.columns).filter(kept), numbers[kept], unusable)


def _runaway_quotes(batch: pa.RecordBatch, delimiter: str) -> Iterator[tuple[int, int]]:
    """The rows in which a cell has swallowed lines that have the shape of rows, each with its number of lines."""
    for column in batch.columns:
        if b"\n" in (column.buffers()[2] or pa.py_buffer(b"")).to_pybytes():
            for row in np.flatnonzero(np.asarray(pc.count_substring(column, "\n"))).tolist():
                swallowed = [line for line in column[row].as_py().splitlines()[1:] if line]
                shaped = [line.count(delimiter.encode()) == batch.num_columns - 1 for line in swallowed]
                # The last line is cut short where another stray quote ends the cell.
                if any(shaped) and all(shaped[:-1]):
                    yield row, 1 + len(swallowed)


def _numbered(
    batches: arrow_csv.CSVStreamingReader, ragged: list[arrow_csv.InvalidRow]
) -> Iterator[tuple[pa.RecordBatch, Ints, list[arrow_csv.InvalidRow]]]:
    """Each batch with its rows' numbers, and the ragged rows among them. The parser, which adds those, runs ahead."""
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
    """From the first line that mentions a field onwards, since a title can hold any punctuation."""
    lines = text.splitlines()[:200]
    names = [field.path[0].casefold() for field, _ in wanted.reads]
    mentions = [sum(name in line.casefold() for name in names) for line in lines[:MAX_TITLE_ROWS]]
    start = mentions.index(max(mentions))
    with tempfile.TemporaryDirectory() as directory, duckdb.connect() as database:
        path = Path(directory, "sample.csv")
        path.write_text("\n".join(line for line in lines[start:] if line.strip()), encoding="utf-8")
        query = "SELECT Delimiter FROM sniff_csv(?, all_varchar = true, ignore_errors = true)"
        return str(database.execute(query, [str(path)]).fetchall()[0][0])


def _find_header(rows: list[list[str]], wanted: Wanted) -> tuple[int, list[str]]:
    """The first of the rows that name most of the config's fields: its number from 1, and its cells."""
    filled = [(number, cells) for number, cells in enumerate(rows, 1) if any(cells)] or [(1, [""])]
    return max(filled, key=lambda row: sum(bool(wanted.paths_for(cell, row[1])) for cell in row[1]))
