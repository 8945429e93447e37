"""Decides for each event and metric: counted, passed over, or rejected."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamer.arrays import Bools, Floats, Ints
from streamer.config import Source, Tap
from streamer.config.expressions import Expression, Field, Kind, parse_field
from streamer.engine.fold.events import Events
from streamer.engine.fold.query import TIME, key_column
from streamer.engine.fold.rejects import Rejects, quote
from streamer.engine.log import LABEL_SEPARATOR
from streamer.times import format_time

MAX_LABEL_BYTES = 4096
"""For all of a stream's label values together."""

Fault = tuple[Bools, Callable[[int], str]]

_EXPECTED = {
    Kind.NUMBER: "a number",
    Kind.BOOLEAN: "true or false",
    TIME: "a time that can be read in one way only; if it is a time, give the source's time a format",
}


@dataclass(frozen=True)
class Counted:
    """The events that one metric counts."""

    rows: Ints | slice
    keys: pa.Array
    key_numbers: Ints
    value: Floats
    extent: Floats


class Screening:
    def __init__(self, source: Source, events: Events, columns: pa.RecordBatch, latest_believable: int) -> None:
        self._columns = columns
        self._time_field = parse_field(source.time.field) if source.time else None
        self._encoded_keys: dict[str, pa.DictionaryArray] = {}
        self.rejects = Rejects(events)
        self._is_object = ~self._column("broken", False)
        self.rejects.add(~self._is_object, None, lambda _: "not a JSON object in UTF-8")
        if source.time:
            self.times: Ints = self._column(TIME, 0)
            has_time = _to_numpy(columns[TIME].is_valid())
        else:
            assert events.arrived is not None
            self.times, has_time = events.arrived, self._is_object
        self._is_ahead = self.times > latest_believable
        self.is_timely: Bools = has_time & ~self._is_ahead

    def counted_by(self, number: int, name: str, tap: Tap) -> Counted:
        """`number` is the metric's place in the query."""
        value: Floats = self._column(f"value_{number}", np.nan)
        extent: Floats = self._column(f"extent_{number}", np.nan)
        keys = self._keys(key_column(tap))
        key_numbers = keys.indices.to_numpy().astype(np.int64)
        undecided = _to_numpy(self._columns[f"where_{number}"].is_null())
        self._reject(undecided, name, self._unreadable(tap.condition.reads))
        wanted = self._column(f"where_{number}", False) & self._is_object
        wanted = self._reject(wanted, name if tap.missing == "reject" else None, self._absences(number, tap))
        wanted = self._reject(wanted, name, self._impossibilities(tap, value, extent))
        wanted = self._reject(wanted, name, _label_faults(tap, keys.dictionary, key_numbers))
        rows = slice(None) if wanted.all() else np.flatnonzero(wanted)
        return Counted(rows, keys.dictionary, key_numbers[rows], value[rows], extent[rows])

    def subjects(self, field: str) -> Ints:
        return self._column(parse_field(field).column("subject"), 0)

    def _reject(self, among: Bools, metric: str | None, faults: Iterator[Fault]) -> Bools:
        """What is left of `among`. An event gets its first reason only, and none without a `metric`."""
        for faulty, reason in faults:
            if metric:
                self.rejects.add(among & faulty, metric, reason)
            among = among & ~faulty
        return among

    def _absences(self, number: int, tap: Tap) -> Iterator[Fault]:
        if self._time_field:
            yield from self._unreadable([(self._time_field, TIME)])
            yield self._missing(self._time_field, True)
        yield from (self._missing(parse_field(field), True) for field in tap.required_fields)
        for role, expression in (("value", tap.measure), ("extent", tap.extent)):
            yield from self._unreadable(expression.reads)
            if self._columns[f"{role}_{number}"].null_count:
                no_result = _to_numpy(self._columns[f"{role}_{number}"].is_null())
                yield from (self._missing(field, no_result) for field, _ in expression.reads)
                yield no_result, _always(f"{expression.text} has no value")

    def _impossibilities(self, tap: Tap, value: Floats, extent: Floats) -> Iterator[Fault]:
        def about(expression: Expression, numbers: Floats, words: str) -> Callable[[int], str]:
            return lambda row: f"{expression.text}: {numbers[row]:.15g} {words}"

        time_name = self._time_field or "the record's time"
        yield self._is_ahead, lambda row: f"{time_name}: {format_time(int(self.times[row]))} is far in the future"
        finite_value, finite_extent = np.isfinite(value), np.isfinite(extent)
        yield ~finite_value, about(tap.measure, value, "is not a finite number")
        yield ~finite_extent, about(tap.extent, extent, "is not a finite number")
        for faulty, words in tap.inference.faults(np.where(finite_value, value, 1), np.where(finite_extent, extent, 1)):
            yield faulty, about(tap.measure, value, words)

    def _unreadable(self, reads: Iterable[tuple[Field, str]]) -> Iterator[Fault]:
        for field, role in reads:
            if role != Kind.TEXT:
                texts = self._columns[field.column(f"unreadable_{role}")]
                if texts.null_count < len(texts):
                    yield _to_numpy(texts.is_valid()), _quoting(field, texts, _EXPECTED[role])

    def _missing(self, field: Field, among: Bools | bool) -> Fault:
        return self._column(field.column("missing"), True) & among, _always(f"{field} is missing")

    def _keys(self, column: str) -> pa.DictionaryArray:
        if column not in self._encoded_keys:
            self._encoded_keys[column] = self._columns[column].dictionary_encode()
        return self._encoded_keys[column]

    def _column(self, name: str, fill: object) -> NDArray[Any]:
        column = self._columns[name]
        return _to_numpy(column.fill_null(fill) if column.null_count else column)


def _label_faults(tap: Tap, keys: pa.Array, key_numbers: Ints) -> Iterator[Fault]:
    names = ", ".join(tap.by.values())
    too_long = pc.greater(pc.binary_length(keys), MAX_LABEL_BYTES)
    ambiguous = pc.greater(pc.count_substring(keys, LABEL_SEPARATOR), max(len(tap.by) - 1, 0))
    for faulty, words in ((too_long, f"longer than {MAX_LABEL_BYTES} bytes"), (ambiguous, "holds a NUL character")):
        if faulty.true_count:
            yield _to_numpy(faulty)[key_numbers], _always(f"{names}: {words}")


def _quoting(field: Field, texts: pa.Array, expected: str) -> Callable[[int], str]:
    return lambda row: f"{field}: {quote(texts[row].as_py())} is not {expected}"


def _always(reason: str) -> Callable[[int], str]:
    return lambda _: reason


def _to_numpy(column: pa.Array) -> NDArray[Any]:
    return np.asarray(column.to_numpy(zero_copy_only=False))
