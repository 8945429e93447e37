"""Prometheus' text format, written a column at a time.

prometheus_client takes several microseconds for each sample, with the interpreter's lock held, which alerts wait for.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

_SAMPLES_AT_ONCE = 10_000
_ESCAPES = {"\\": r"\\", '"': r"\"", "\n": r"\n"}


class Samples(NamedTuple):
    name: str
    labels: pa.Array
    """From `label_sets`, with a row for each value."""
    values: ArrayLike


def label_sets(columns: Mapping[str, pa.Array | Sequence[str]], rows: int, more: pa.Array | None = None) -> pa.Array:
    """What stands between each row's braces: the labels in `more`, and then those of `columns`."""
    text = pa.repeat(_text(""), rows) if more is None else more
    for place, (name, values) in enumerate(columns.items()):
        column = pa.array(values, pa.large_string())
        for character, escape in _ESCAPES.items():
            column = pc.replace_substring(column, character, escape)
        comma = "," if place or more is not None else ""
        text = _joined(text, f'{comma}{name}="', column[0] if len(column) == 1 else column, '"')
    return text


def family(name: str, meaning: str, parts: Iterable[Samples]) -> Iterator[bytes]:
    """In pieces, since a million streams take hundreds of megabytes.

    A figure that does not exist has no series, which queries handle better than NaN.
    """
    heading = f"# HELP {name} {meaning}\n# TYPE {name} {'counter' if name.endswith('_total') else 'gauge'}\n".encode()
    for part in parts:
        values = np.asarray(part.values, np.float64)
        rows = np.flatnonzero(np.isfinite(values))
        for start in range(0, len(rows), _SAMPLES_AT_ONCE):
            piece = rows[start : start + _SAMPLES_AT_ONCE]
            labels, figures = part.labels.take(piece), pc.cast(values[piece], pa.large_string())
            braced = ("{", labels, "}") if labels[0].as_py() else ()
            lines = pa.LargeListArray.from_arrays([0, len(piece)], _joined(name, *braced, " ", figures, "\n"))
            yield heading + pc.binary_join(lines, _text(""))[0].as_buffer().to_pybytes()
            heading = b""


def _joined(*parts: str | pa.Array | pa.Scalar) -> pa.Array:
    return pc.binary_join_element_wise(*(_text(each) if isinstance(each, str) else each for each in parts), _text(""))


def _text(value: str) -> pa.Scalar:
    return pa.scalar(value, pa.large_string())
