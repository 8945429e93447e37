"""Numbers as spreadsheets write them: with grouped digits, or a decimal comma."""

import logging
import re
from collections.abc import Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from streamer.adapters.files.cells import bytes_in
from streamer.adapters.files.chunk import UnreadableError

log = logging.getLogger(__name__)

_SPACES = " \u00a0\u202f'"
_GROUPED = rf"[1-9]\d{{0,2}}([.{_SPACES}]\d{{3}})+"
_WITH_COMMA = rf"(\d+|{_GROUPED}),\d+([eE][-+]?\d+)?"
_ENGLISH = rf"[1-9]\d{{0,2}}([,{_SPACES}]\d{{3}})+(\.\d+)?"
_EITHER = r"[1-9]\d{0,2},\d{3}"
_EITHER_WITH_POINT = r"[1-9]\d{0,2}\.\d{3}"
_SHOWN_BY = {".": rf"[\d,{_SPACES}]*\.\d+", ",": rf"{_WITH_COMMA}|[1-9]\d{{0,2}}(\.\d{{3}})+"}


def likely_mark(rows: Sequence[Sequence[str]], delimiter: str) -> str:
    """The decimal mark of a column that does not show its own."""
    has_commas = any(re.fullmatch(_WITH_COMMA, cell.strip().lstrip("+-")) for row in rows for cell in row)
    return "," if delimiter == ";" and has_commas else "."


class Numerals:
    """One column. Whether its 1.234 is a thousand and more follows from its other cells."""

    def __init__(self, place: str, likely_mark: str) -> None:
        self._place, self._mark = place, likely_mark
        self._is_shown = self._has_guessed = False

    def plain(self, cells: pa.Array) -> pa.Array:
        if not self._is_shown and bytes_in(cells, b".,"):
            self._learn(cells)
        return _plain(cells, is_continental=self._mark == ",")

    def _learn(self, cells: pa.Array) -> None:
        is_open = _is_like(cells, f"{_EITHER}|{_EITHER_WITH_POINT}")
        clear = cells.filter(pc.invert(is_open))
        shown = next((mark for mark, pattern in _SHOWN_BY.items() if _is_like(clear, pattern).true_count), None)
        if shown and self._has_guessed and shown != self._mark:
            raise UnreadableError(
                f"{self._place} has numbers such as 1.234 long before any shows what the point means; "
                "save them without grouped digits"
            )
        if shown:
            self._mark, self._is_shown = shown, True
        elif not self._has_guessed and _is_like(cells, _EITHER_WITH_POINT).true_count:
            self._has_guessed = True
            if self._mark == ",":
                log.warning("%s: 1.234 is read as 1234, since the file has semicolons and decimal commas", self._place)


def _is_like(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, f"^[-+]?({pattern})$")


def _plain(cells: pa.Array, *, is_continental: bool) -> pa.Array:
    """Without grouping, and with a decimal point. A lone 1,234 is left as it is, to be rejected."""
    is_like = partial(_is_like, cells)

    def without(marks: str) -> pa.Array:
        return pc.replace_substring_regex(cells, f"[{marks}{_SPACES}]", "")

    if not bytes_in(cells, f"{',.' if is_continental else ','}{_SPACES}".encode()):
        return cells
    is_clear = pc.invert(is_like(_EITHER))
    has_comma = is_like(f"{_WITH_COMMA}|{_GROUPED}") if is_continental else pc.and_(is_like(_WITH_COMMA), is_clear)
    english = pc.if_else(pc.and_(is_like(_ENGLISH), is_clear), without(","), cells)
    return pc.if_else(has_comma, pc.replace_substring(without("."), ",", "."), english)
