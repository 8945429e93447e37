"""The hours of the week in which an alert is on duty."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self
from zoneinfo import ZoneInfo

from streamer.times import SECOND, whole_steps

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = "|".join(f"{day}|{day[:3]}" for day in _DAYS)
_DAY_RANGE = rf"(?:{_DAY})(?: ?- ?(?:{_DAY}))?"
_SHIFT = re.compile(
    rf"(?P<days>{_DAY_RANGE}(?: ?, ?{_DAY_RANGE})*\b)? ?(?P<hours>\d?\d:[0-5]\d ?- ?\d?\d:[0-5]\d)?(?: (?P<zone>\S+))?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Shift:
    """Hours that run past midnight belong to the day on which they begin."""

    weekdays: frozenset[int]
    opens: timedelta
    closes: timedelta
    zone: ZoneInfo

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _SHIFT.fullmatch(" ".join(text.replace("–", "-").split()))
        if not match or not (match["days"] or match["hours"]):
            raise ValueError(f"{text!r} is not a schedule such as Mon-Fri 08:00-20:00 Europe/Paris")
        clock = re.findall(r"(\d+):(\d+)", match["hours"] or "0:00-24:00")
        opens, closes = (timedelta(hours=int(hours), minutes=int(minutes)) for hours, minutes in clock)
        day = timedelta(days=1)
        if opens >= day or closes > day or opens == closes:
            raise ValueError(f"{text!r} needs two different times from 00:00 to 24:00")
        weekdays = frozenset(_weekdays(match["days"] or "mon-sun"))
        return cls(weekdays, opens, closes if closes > opens else closes + day, parse_zone(match["zone"] or "UTC"))

    def spans(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """When it opens and closes, on every day that could reach the time from `start` to `end`."""
        first, last = (datetime.fromtimestamp(time // SECOND, UTC).toordinal() for time in (start, end))
        for day in range(first - 2, last + 2):
            midnight = datetime.fromordinal(day).replace(tzinfo=self.zone)
            if midnight.weekday() in self.weekdays:
                opens, closes = (int((midnight + hours).timestamp()) * SECOND for hours in (self.opens, self.closes))
                yield opens, closes


def duty(shifts: Sequence[Shift], start: int, end: int, step_length: int) -> list[range]:
    """The runs of steps from `start` up to `end` that begin within a shift."""
    spans = (span for shift in shifts for span in shift.spans(start * step_length, end * step_length))
    runs = (
        range(max(start, whole_steps(opens, step_length)), min(end, whole_steps(closes, step_length)))
        for opens, closes in spans
    )
    return [run for run in runs if run]


def parse_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone such as UTC or Europe/Paris") from None


def _weekdays(text: str) -> Iterator[int]:
    short_names = [day[:3] for day in _DAYS]
    for days in text.lower().replace(" ", "").split(","):
        ends = [short_names.index(day[:3]) for day in days.split("-")]
        yield from ((ends[0] + later) % 7 for later in range((ends[-1] - ends[0]) % 7 + 1))
