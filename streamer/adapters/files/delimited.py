"""Reads CSV and its relatives. Every cell stays text until an expression says what it is."""

import csv
import io
import re
import tempfile
from bisect import bisect
from collections.abc import Iterator
from functools import partial, reduce
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from streamer.adapters.files.chunk import Chunk
from streamer.adapters.files.tables import TableReader, Wanted
from streamer.arrays import Ints
from streamer.engine.fold.query import literal
from streamer.engine.log import Rejection

MAX_TITLE_ROWS = 50
_SPACES = " \u00a0\u202f'"
"""What else groups digits."""
_EITHER = r"[1-9]\d{0,2},\d{3}"
_BLOCK_BYTES = 2 << 20


def read_delimited(file: BinaryIO, sample: bytes, wanted: Wanted, origin: str) -> Iterator[Chunk]:
    """`sample` is the file's start. Rows are numbered as a spreadsheet would number them."""
    text = sample.decode("utf-8-sig", errors="replace")
    delimiter = _sniff_delimiter(text, wanted)
    header_row, names = _find_header(text, delimiter, wanted)
    # Semicolons are what spreadsheets separate with where the comma is the decimal mark.
    has_decimal_commas = delimiter == ";" and bool(re.search(r'(^|;)"?-?[\d.]+,\d+"?\r?(;|$)', text, re.MULTILINE))
    schema = pa.schema([(name, pa.binary()) for name in names])
    reader = TableReader(schema, wanted, origin, partial(_cell, has_decimal_commas))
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
        yield reader.chunk(batch.select(reader.columns).filter(kept), numbers[kept], unusable)


def _cell(has_decimal_commas: bool, sql: str, is_number: bool) -> str:
    """Numbers lose their grouping and get a decimal point. A lone 1,234 could be either, and is left to be rejected."""
    text = f"trim({sql})"
    if not is_number:
        return text

    def is_like(pattern: str) -> str:
        return f"regexp_full_match({text}, {literal('[-+]?' + pattern)})"

    groups = rf"[1-9]\d{{0,2}}([.{_SPACES}]\d{{3}})+"
    with_comma = is_like(rf"(\d+|{groups}),\d+([eE][-+]?\d+)?")
    is_continental = (
        f"{with_comma} OR {is_like(groups)}" if has_decimal_commas else f"{with_comma} AND NOT {is_like(_EITHER)}"
    )
    is_english = is_like(rf"[1-9]\d{{0,2}}([,{_SPACES}]\d{{3}})+(\.\d+)?")
    grouped = f"{is_english} AND NOT {is_like(_EITHER)}"
    marks = f"[,{_SPACES}.]" if has_decimal_commas else f"[,{_SPACES}]"
    return (
        f"CASE WHEN NOT regexp_matches({text}, {literal(marks)}) THEN {text} "
        f"WHEN {is_continental} THEN translate({text}, {literal(',.' + _SPACES)}, '.') "
        f"WHEN {grouped} THEN translate({text}, {literal(',' + _SPACES)}, '') ELSE {text} END"
    )


def _numbered(
    batches: arrow_csv.CSVStreamingReader, ragged: list[arrow_csv.InvalidRow]
) -> Iterator[tuple[pa.RecordBatch, Ints, list[arrow_csv.InvalidRow]]]:
    """Each batch with its rows' numbers, and the ragged rows among them. The parser, which adds those, runs ahead."""
    last = 0
    for batch in filter(len, batches):
        known = [row.number for row in ragged[:]]
        numbers = np.setdiff1d(last + 1 + np.arange(len(batch) + len(known)), known, assume_unique=True)[: len(batch)]
        last = int(numbers[-1])
        skipped = ragged[: bisect(known, last)]
        del ragged[: len(skipped)]
        yield batch, numbers, skipped
    yield pa.RecordBatch.from_pylist([], batches.schema), np.zeros(0, np.int64), ragged


def _misshapen(row: arrow_csv.InvalidRow, origin: str) -> Rejection:
    reason = f"the row has {row.actual_columns} columns, and the header {row.expected_columns}"
    return Rejection(None, f"{origin}{row.number}", 1, reason)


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


def _find_header(text: str, delimiter: str, wanted: Wanted) -> tuple[int, list[str]]:
    """The first of the rows that name most of the config's fields: its number from 1, and its cells."""
    rows = islice(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter), MAX_TITLE_ROWS)
    filled = [(number, cells) for number, cells in enumerate(rows, 1) if any(cells)] or [(1, [""])]
    return max(filled, key=lambda row: sum(bool(wanted.paths_for(cell, row[1])) for cell in row[1]))
