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
from streamer.engine.envelopes.causes import causes, hint
from streamer.engine.events import Events
from streamer.engine.fold.keys import Keys
from streamer.engine.fold.limits import within_limits
from streamer.engine.fold.query import ALWAYS_ONE, TIME, label_fields, result_column
from streamer.engine.fold.reader import Reader, flags
from streamer.engine.fold.rejects import Rejects, quote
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
    def __init__(self, source: Source, events: Events, reader: Reader, latest_believable: int) -> None:
        values, excesses = within_limits(events.values)
        self._columns = columns = reader.read(values)
        self._time_field = parse_field(source.time.field) if source.time else None
        self._known_keys: dict[tuple[Field, ...], Keys] = {}
        self._results: dict[str, Floats] = {}
        self._needs_care = flags(columns, "needs_care").any()
        self.rejects = Rejects(events)
        self._is_object = ~flags(columns, "broken")
        for faulty, reason in causes(events, ~self._is_object):
            self.rejects.add(faulty, None, _unless(excesses, reason))
        if source.time:
            self.times: Ints = self._column(TIME, 0)
            has_time = _to_numpy(columns[TIME].is_valid()) if columns[TIME].null_count else self._is_object
        else:
            assert events.arrived is not None
            self.times, has_time = events.arrived, self._is_object
        self._is_ahead = self.times > latest_believable
        self.is_timely: Bools = has_time & ~self._is_ahead

    def counted_by(self, name: str, tap: Tap) -> Counted:
        value, extent = self._result(tap.measure), self._result(tap.extent)
        keys = self._keys(label_fields(tap))
        wanted = self._is_object
        if tap.where:
            wanted = wanted & (np.abs(self._result(tap.condition)) > 0)
            if (undecided := self._lacks_result(tap.condition)) is not None:
                self._reject(undecided, name, self._unreadable(tap.condition.reads))
        wanted = self._reject(wanted, name if tap.missing == "reject" else None, self._absences(tap))
        wanted = self._reject(wanted, name, self._impossibilities(tap, value, extent))
        wanted = self._reject(wanted, name, _label_faults(tap, keys))
        rows = slice(None) if wanted.all() else np.flatnonzero(wanted)
        return Counted(rows, keys.distinct, keys.numbers[rows], value[rows], extent[rows])

    def subjects(self, field: str) -> Ints:
        return self._column(parse_field(field).column("subject"), 0)

    def _reject(self, among: Bools, metric: str | None, faults: Iterator[Fault]) -> Bools:
        """What is left of `among`. An event gets its first reason only, and none without a `metric`."""
        for faulty, reason in faults:
            if faulty.any():
                if metric:
                    self.rejects.add(among & faulty, metric, reason)
                among = among & ~faulty
        return among

    def _absences(self, tap: Tap) -> Iterator[Fault]:
        if self._time_field:
            yield from self._unreadable([(self._time_field, TIME)])
            yield self._missing(self._time_field, True)
        yield from (self._missing(parse_field(field), True) for field in tap.required_fields)
        for expression in (tap.measure, tap.extent):
            yield from self._unreadable(expression.reads)
            if (no_result := self._lacks_result(expression)) is not None:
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
        finite = (
            each if mask.all() else np.where(mask, each, 1)
            for each, mask in ((value, finite_value), (extent, finite_extent))
        )
        for faulty, words in tap.inference.faults(*finite):
            yield faulty, about(tap.measure, value, words)

    def _unreadable(self, reads: Iterable[tuple[Field, str]]) -> Iterator[Fault]:
        for field, role in reads if self._needs_care else ():
            if role != Kind.TEXT:
                texts = self._columns[field.column(f"unreadable_{role}")]
                yield _to_numpy(texts.is_valid()), _quoting(field, texts, role)

    def _missing(self, field: Field, among: Bools | bool) -> Fault:
        return flags(self._columns, field.column("missing")) & among, _always(f"{field} is missing")

    def _keys(self, fields: tuple[Field, ...]) -> Keys:
        if not fields:
            return Keys.of_no_label(len(self.times))
        if fields not in self._known_keys:
            self._known_keys[fields] = (
                self._keys(fields[:-1]).joined(self._keys(fields[-1:]))
                if len(fields) > 1
                else Keys.of_label(self._columns[fields[0].column("label")])
            )
        return self._known_keys[fields]

    def _result(self, expression: Expression) -> Floats:
        """NaN where there is none."""
        name = result_column(expression)
        if name not in self._results:
            is_one = expression.sql in ALWAYS_ONE
            self._results[name] = np.ones(len(self.times)) if is_one else self._column(name, np.nan)
        return self._results[name]

    def _lacks_result(self, expression: Expression) -> Bools | None:
        """None where every event has one."""
        if expression.sql in ALWAYS_ONE or not (column := self._columns[result_column(expression)]).null_count:
            return None
        return _to_numpy(column.is_null())

    def _column(self, name: str, fill: object) -> NDArray[Any]:
        column = self._columns[name]
        return _to_numpy(column.fill_null(fill) if column.null_count else column)


def _label_faults(tap: Tap, keys: Keys) -> Iterator[Fault]:
    names = ", ".join(tap.by.values())
    too_long = _to_numpy(pc.binary_length(keys.distinct)) > MAX_LABEL_BYTES
    for faulty, words in (
        (too_long, f"longer than {MAX_LABEL_BYTES} bytes"),
        (keys.is_ambiguous, "holds a NUL character"),
    ):
        if faulty.any():
            yield faulty[keys.numbers], _always(f"{names}: {words}")


def _quoting(field: Field, texts: pa.Array, role: str) -> Callable[[int], str]:
    def reason(row: int) -> str:
        text = texts[row].as_py()
        return f"{field}: {quote(text)} is not {_EXPECTED[role]}{hint(text) if role == Kind.NUMBER else ''}"

    return reason


def _unless(exceptions: dict[int, str], reason: str) -> Callable[[int], str]:
    return lambda row: exceptions.get(row, reason)


def _always(reason: str) -> Callable[[int], str]:
    return lambda _: reason


def _to_numpy(column: pa.Array) -> NDArray[Any]:
    return np.asarray(column.to_numpy(zero_copy_only=False))
