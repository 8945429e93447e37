"""The recent past of every stream, within a fixed memory budget. Use it through `compute`."""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from streamer.adapters.http.page.reel import Frame, Reel
from streamer.alerts.rule import INACTIVE
from streamer.arrays import Ints
from streamer.engine.judge.judge import Judge
from streamer.engine.judge.records import Record
from streamer.engine.judge.view import View
from streamer.inference.statistics import Statistics
from streamer.times import HOUR

_FOLLOWED = 64
"""Of each metric, this many streams that were opened and this many that alerted are kept in more detail."""
_LEAST_FRAMES = 4
"""With room for fewer, only the followed streams have a past."""
_LEAST_STEPS = 100


class Budget(NamedTuple):
    size: int
    """In bytes."""
    alerts: int
    """Besides the latest of each stream, which the judge has."""
    span: int | None


LIVE = Budget(10_000_000, 1000, HOUR)
RECORDING = Budget(200_000_000, 100_000, None)


class Series(NamedTuple):
    times: Ints
    statistics: Statistics


class _Track:
    """One metric's past."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.wide, self.close = (Reel(favours_recent=budget.span is not None) for _ in range(2))
        self.opened: deque[int] = deque(maxlen=_FOLLOWED)
        self._alerted: deque[int] = deque(maxlen=_FOLLOWED)
        self._time: int | None = None

    def sample(self, view: View, step_length: int) -> None:
        if self._time is not None and view.time <= self._time:
            return
        self._time = view.time
        since = self._budget.span and view.time - max(self._budget.span, _LEAST_STEPS * step_length)
        hashes = np.fromiter(map(hash, view.keys), np.int64, len(view.keys))
        if hashes.nbytes * (len(view.statistics.columns) + 1) * _LEAST_FRAMES <= self._budget.size:
            self.wide.add(Frame(view.time, hashes, view.statistics), since)
        else:
            self.wide = Reel(favours_recent=since is not None)
        for phases in view.phases.values():
            _follow(self._alerted, hashes[phases != INACTIVE][:_FOLLOWED].tolist())
        is_followed = np.isin(hashes, np.array([*self.opened, *self._alerted], np.int64))
        if len(hashes) > _FOLLOWED and is_followed.any():
            self.close.add(Frame(view.time, hashes[is_followed], view.statistics[is_followed]), since)


class History:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._tracks: dict[tuple[str, str, int], _Track] = {}
        self._latest_alerts: list[Record] = []
        self._earlier_alerts: deque[Record] = deque(maxlen=budget.alerts)

    @property
    def size(self) -> int:
        return sum(reel.size for reel in self._reels())

    def sample(self, judge: Judge) -> None:
        views = judge.views()
        if views:
            self._tracks = {_identity(view): self._track(view) for view in views}
        for view in views:
            self._track(view).sample(view, judge.clocks[str(view.metric.source)].step_length)
        reels, excess = self._reels(), self.size - self._budget.size
        while excess > 0:
            largest = max(reels, key=attrgetter("size"))
            before = largest.size
            largest.thin()
            excess -= before - largest.size

    def watch_alerts(self, latest: list[Record]) -> None:
        """Keeps those that the judge has replaced since the last call."""
        if latest != self._latest_alerts:
            standing = {record["id"] for record in latest}
            self._earlier_alerts.extend(record for record in self._latest_alerts if record["id"] not in standing)
            self._latest_alerts = latest

    def keep_alert(self, record: Record) -> None:
        self._earlier_alerts.append(record)

    def alerts(self, latest: list[Record]) -> list[Record]:
        self.watch_alerts(latest)
        return list({record["id"]: record for record in chain(self._earlier_alerts, latest)}.values())

    def follow(self, view: View, stream: int) -> None:
        _follow(self._track(view).opened, [hash(view.keys[stream])])

    def series(self, view: View, streams: Sequence[int], most_points: int | None = None) -> list[Series]:
        """Each ends with the stream as it is in `view`."""
        track = self._track(view)
        # A wide frame has all that a close one of the same time has.
        frames = {frame.time: frame for frame in track.close.frames + track.wide.frames if frame.time < view.time}
        times = np.array(sorted(frames), np.int64)
        if most_points and len(times) > most_points:
            times = np.unique(times[np.searchsorted(times, np.linspace(times[0], times[-1], most_points, dtype=int))])
        chosen = [frames[time] for time in times.tolist()]
        return [_series(view, stream, chosen) for stream in streams]

    def _track(self, view: View) -> _Track:
        if _identity(view) not in self._tracks:
            self._tracks[_identity(view)] = _Track(self._budget)
        return self._tracks[_identity(view)]

    def _reels(self) -> list[Reel]:
        return [reel for track in self._tracks.values() for reel in (track.wide, track.close)]


def _identity(view: View) -> tuple[str, str, int]:
    """It changes when earlier statistics would mean something else."""
    return view.name, view.metric.fingerprint, view.metric.per


def _follow(followed: deque[int], hashes: Iterable[int]) -> None:
    for each in hashes:
        if each in followed:
            followed.remove(each)
        followed.append(each)


def _series(view: View, stream: int, frames: list[Frame]) -> Series:
    wanted, hashes, slots = hash(view.keys[stream]), None, []
    times, rows = [], []
    for frame in frames:
        if frame.hashes is not hashes:
            hashes, slots = frame.hashes, np.flatnonzero(frame.hashes == wanted).tolist()
        if slots:
            times.append(frame.time)
            rows.append([column[slots[0]] for column in frame.statistics.columns])
    rows.append([column[stream] for column in view.statistics.columns])
    return Series(np.array([*times, view.time]), type(view.statistics)(*np.array(rows).T))
