"""Numbers as spreadsheets write them: with grouped digits, or a decimal comma."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from streamer.adapters.files.cells import bytes_in

_SPACES = " \u00a0\u202f'"
_GROUPED = rf"[1-9]\d{{0,2}}([.{_SPACES}]\d{{3}})+"
_WITH_COMMA = rf"(\d+|{_GROUPED}),\d+([eE][-+]?\d+)?"
_ENGLISH = rf"[1-9]\d{{0,2}}([,{_SPACES}]\d{{3}})+(\.\d+)?"
_EITHER = r"[1-9]\d{0,2},\d{3}"


def continental_columns(rows: Sequence[Sequence[str]], delimiter: str) -> set[int]:
    """Where 1.234 is a thousand and more: in a file of semicolons and decimal commas, unless the column says no."""
    cells = [(place, cell.strip().lstrip("+-")) for row in rows for place, cell in enumerate(row)]
    if delimiter != ";" or not any(re.fullmatch(_WITH_COMMA, cell) for _, cell in cells):
        return set()
    has_point = {place for place, cell in cells if re.fullmatch(r"\d*\.\d+", cell) and not re.fullmatch(_GROUPED, cell)}
    return {place for place, _ in cells} - has_point


def plain_numerals(cells: pa.Array, *, is_continental: bool) -> pa.Array:
    """Without grouping, and with a decimal point. A lone 1,234 is left as it is, to be rejected."""

    def is_like(pattern: str) -> pa.Array:
        return pc.match_substring_regex(cells, f"^[-+]?({pattern})$")

    def without(marks: str) -> pa.Array:
        return pc.replace_substring_regex(cells, f"[{marks}{_SPACES}]", "")

    if not bytes_in(cells, f"{',.' if is_continental else ','}{_SPACES}".encode()):
        return cells
    is_clear = pc.invert(is_like(_EITHER))
    has_comma = is_like(f"{_WITH_COMMA}|{_GROUPED}") if is_continental else pc.and_(is_like(_WITH_COMMA), is_clear)
    english = pc.if_else(pc.and_(is_like(_ENGLISH), is_clear), without(","), cells)
    return pc.if_else(has_comma, pc.replace_substring(without("."), ",", "."), english)
