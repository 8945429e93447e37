"""Finds the events' time, and the durations that suit their pace."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pyarrow as pa

from streamer.arrays import Ints
from streamer.config import Source
from streamer.config.schema import DECIMAL_YEAR, SPREADSHEET, Time
from streamer.draft.names import is_identifier, is_private, rank, vocabulary
from streamer.draft.survey import MOST, Profile
from streamer.engine.fold.query import TIME
from streamer.engine.fold.reader import Reader
from streamer.times import MINUTE, SECOND, YEAR, parse_duration

TIME_WORDS = vocabulary("timestamp time ts tstamp datetime msec start created at date when day epoch t")
_SIDE_TIMES = vocabulary("original sent received updated modified expires dvce collector etl before after")
_ROUND = [parse_duration(each) for each in vocabulary("1s 2s 5s 10s 30s 1m 2m 5m 10m 30m 1h 6h 1d 7d 30d 1y 10y")]
_DAYS = ("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y")
_HOURS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%n", " %I:%M %p", " %I:%M:%S %p")
_NUMBERS = {SPREADSHEET: (20_000, 60_000), "%Y%m%d": (1900_00_00, 2100_00_00), DECIMAL_YEAR: (1000, 2100)}
_SINCE_1970 = (15 * YEAR, 130 * YEAR)
_MAX_CANDIDATES = 6


@dataclass(frozen=True)
class Timing:
    profile: Profile
    format: str | None
    times: Ints
    rival_format: str | None = None
    """One that fits the sample just as well."""

    @cached_property
    def span(self) -> int:
        """A few wild times do not stretch it."""
        first, last = np.quantile(self.times, [0.01, 0.99])
        return int((last - first) / 0.98)

    @property
    def mean_gap(self) -> float:
        return self.span / max(len(self.times) - 1, 1)

    @cached_property
    def step(self) -> int:
        return min(round_down(1.05 * self.span / max(len(np.unique(self.times)) - 1, 1)), parse_duration("30d"))

    @property
    def grace(self) -> int | None:
        """None where the default will do, or the file is not in the order in which its events came."""
        lateness = float(np.quantile(np.maximum.accumulate(self.times) - self.times, 0.99))
        return round_up(lateness) if Source().grace < lateness < min(self.span / 10, _ROUND[-1]) else None

    @property
    def half_life(self) -> int:
        return max(round_down(min(600 * self.step, self.span / 4)), 10 * MINUTE, round_up(10 * self.step))

    @property
    def is_series(self) -> bool:
        """Whether the rows come like clockwork, so that their rate says nothing."""
        gaps = np.diff(np.unique(self.times))
        return len(gaps) >= 10 and gaps.min() >= 10 * SECOND and bool(np.mean(gaps == np.median(gaps)) > MOST)


def round_down(duration: float) -> int:
    return max((each for each in _ROUND if each <= duration), default=_ROUND[0])


def round_up(duration: float) -> int:
    return min((each for each in _ROUND if each >= duration), default=_ROUND[-1])


def find_timing(profiles: list[Profile]) -> Timing | None:
    candidates = sorted((each for each in profiles if each.share > 0.5 and _may_be_time(each)), key=_order)
    for profile in candidates[:_MAX_CANDIDATES]:
        fitting = [each for pattern in _formats(profile) if (each := _timing(profile, pattern))]
        if fitting:
            # Read in the wrong order, a few days spread over months.
            best, *others = sorted(fitting, key=lambda each: (-len(each.times), each.span))
            rivals = [each.format for each in others if len(each.times) == len(best.times) and each.span != best.span]
            return Timing(profile, best.format, best.times, *rivals[:1])
    return None


def _may_be_time(profile: Profile) -> bool:
    if profile.is_numeric:
        return rank(profile.field, (*TIME_WORDS, "year")) is not None and bool(list(_formats(profile)))
    text = profile.counts.most_common(1)[0][0]
    return 5 <= len(text) <= 50 and sum(map(str.isdecimal, text)) >= 4 and not is_identifier(profile.field)


def _order(profile: Profile) -> tuple[bool, bool, bool, int, int]:
    field, place = profile.field, rank(profile.field, TIME_WORDS)
    is_aside = is_private(field) or rank(field, _SIDE_TIMES) is not None or bool({"before", "after"} & {*field.path})
    # Debezium's own time is when it read the change, and its source's is when the change was made.
    depth = 0 if field.path[-2:] == ("source", "ts_ms") else len(field.path)
    return profile.share < MOST, place is None, is_aside, place or 0, depth


def _formats(profile: Profile) -> Iterator[str | None]:
    if profile.is_numeric:
        usual, is_bare_time = float(np.median(profile.numbers)), profile.field.path[-1].lower() == "time"
        if any(_SINCE_1970[0] < usual * unit < _SINCE_1970[1] for unit in (1e6, 1e3, 1, 1e-3)):
            yield None
        elif rank(profile.field, ("date", "datetime", "timestamp", "day", "year")) is not None or is_bare_time:
            first, last = np.quantile(profile.numbers, [0.05, 0.95])
            yield from (pattern for pattern, (least, most) in _NUMBERS.items() if least < first <= last < most)
    elif _timing(profile, None):
        yield None
    else:
        text = profile.counts.most_common(1)[0][0]
        # Each try is a query, so only the patterns with the text's punctuation get one.
        patterns = (day + hour for day, hour in product(_DAYS, _HOURS))
        yield from (each for each in patterns if all(each.count(mark) == text.count(mark) for mark in "/-.: "))


def _timing(profile: Profile, pattern: str | None) -> Timing | None:
    """Read as the service would read it."""
    events = pa.array([json.dumps({"time": text}) for text in profile.texts.values()], pa.binary())
    times = Reader(Source(time=Time(field="time", format=pattern)), {}).read(events)[TIME].drop_null().to_numpy()
    return Timing(profile, pattern, times) if len(times) >= MOST * len(events) else None
