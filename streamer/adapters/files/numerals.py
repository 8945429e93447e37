"""Numbers as spreadsheets write them: with grouped digits, or a decimal comma."""

import re
from collections.abc import Sequence

from streamer.engine.fold.query import literal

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


def plain_numeral(text: str, *, is_continental: bool) -> str:
    """SQL for `text` without grouping and with a decimal point. A lone 1,234 is left as it is, to be rejected."""

    def is_like(pattern: str) -> str:
        return f"regexp_full_match({text}, {literal('[-+]?' + pattern)})"

    is_clear = f"NOT {is_like(_EITHER)}"
    has_comma = is_like(_WITH_COMMA) + (f" OR {is_like(_GROUPED)}" if is_continental else f" AND {is_clear}")
    marks = f"[,{_SPACES}.]" if is_continental else f"[,{_SPACES}]"
    return (
        f"CASE WHEN NOT regexp_matches({text}, {literal(marks)}) THEN {text} "
        f"WHEN {has_comma} THEN translate({text}, {literal(',.' + _SPACES)}, '.') "
        f"WHEN {is_like(_ENGLISH)} AND {is_clear} THEN translate({text}, {literal(',' + _SPACES)}, '') ELSE {text} END"
    )
