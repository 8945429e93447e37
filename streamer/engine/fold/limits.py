"""The largest and the deepest event that is parsed."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MAX_EVENT_BYTES = 16 << 20
MAX_NESTING = 1000
TOO_LARGE = f"the event is larger than {MAX_EVENT_BYTES >> 20} MiB"
TOO_DEEP = f"the event is nested more than {MAX_NESTING:,} levels deep"

_DEPTH_CHANGE = np.zeros(256, np.int8)
_DEPTH_CHANGE[list(b"[{")], _DEPTH_CHANGE[list(b"]}")] = 1, -1


def within_limits(values: pa.Array) -> tuple[pa.Array, dict[int, str]]:
    """The events, with each that is past a limit made empty; and the reasons, by row."""
    sizes = np.asarray(pc.binary_length(values))
    # A shorter event cannot close that many brackets, so most are never looked at.
    long = np.flatnonzero(sizes > 2 * MAX_NESTING)
    if not len(long):
        return values, {}
    candidates = values.take(long)
    brackets = sum(np.asarray(pc.count_substring(candidates, each)) for each in "[{")
    reasons = dict.fromkeys(np.flatnonzero(sizes > MAX_EVENT_BYTES).tolist(), TOO_LARGE)
    for row in long[brackets > MAX_NESTING].tolist():
        if row not in reasons and _depth(values[row].as_py()) > MAX_NESTING:
            reasons[row] = TOO_DEEP
    is_past = np.isin(np.arange(len(values)), list(reasons))
    return pc.if_else(is_past, b"", values) if reasons else values, reasons


def _depth(event: bytes) -> int:
    """
    >>> _depth(rb'{"a": [{"b": "[[\\"["}], "c": []}')
    3
    """
    characters = np.frombuffer(re.sub(rb'\\[\\"]', b"", event), np.uint8)
    is_quoted = np.logical_xor.accumulate(characters == ord('"'))
    return int(np.cumsum(_DEPTH_CHANGE[characters] * ~is_quoted, dtype=np.int32).max(initial=0))
