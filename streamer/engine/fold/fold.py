"""Turns events into the next cuts of their partition."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from streamer.arrays import Bools, Ints, numbered
from streamer.config import Config, Tap
from streamer.engine import codec
from streamer.engine.envelopes.rewriting import refused
from streamer.engine.envelopes.unwrapping import Unwrapper
from streamer.engine.events import Events
from streamer.engine.fold.reader import Reader
from streamer.engine.fold.screening import Counted, Screening
from streamer.engine.log import Counters, Cut, Progress, Rejection, Rows, Tally, hash_keys
from streamer.times import HOUR

MAX_CUT_BYTES = 768 * 1024
"""Below the size of record that a broker takes by default."""
MAX_CUT_EVENTS = 1 << 17


@dataclass(frozen=True)
class Head:
    """The end of a partition's chain of cuts, to which the next is added."""

    partition: str
    layout: dict[str, int]
    progress: Progress
    end_offset: int = 0
    """How far the partition is known to reach."""

    def after(self, cut: Cut) -> "Head":
        return replace(self, progress=cut.progress)


@dataclass(frozen=True)
class Folded:
    cut: Cut
    events: Events
    is_rejected: Bools


class Fold:
    """Keeps no position of its own: each call is told where the partition stands.

    `writer` must differ from that of every other Fold that has written to the log.
    """

    def __init__(self, config: Config, source: str, writer: str, *, is_live: bool = True, max_lead: int = HOUR) -> None:
        self._name, self._source, self._taps = source, config.sources[source], config.taps_of(source)
        self._definitions_id = config.definitions_id
        self._ids = (f"{writer}.{number}" for number in count())
        self._is_live, self._max_lead = is_live, max_lead
        self._events_per_cut = MAX_CUT_EVENTS
        self._unwrapper = Unwrapper(self._source.unwrap)
        self.reader = Reader(self._source, self._taps)

    def entries(self, events: Events, next_offset: int, head: Head, now: int) -> Iterator[tuple[Folded, bytes]]:
        """A chain of encoded cuts, each within the size cap, that takes the partition to `next_offset`."""
        while len(events):
            piece, rest = events[: self._events_per_cut], events[self._events_per_cut :]
            folded = self.fold(piece, int(rest.offsets[0]) if len(rest) else next_offset, head, now)
            entry = codec.encode(folded.cut)
            if len(entry) > MAX_CUT_BYTES and len(piece) > 1:
                self._events_per_cut = len(piece) // 2
                continue
            if len(entry) > MAX_CUT_BYTES:
                piece = refused(piece, "a batch with too many different labels; send smaller batches")
                folded = self.fold(piece, folded.cut.progress.next_offset, head, now)
                entry = codec.encode(folded.cut)
            if len(entry) < MAX_CUT_BYTES // 4 and len(rest):
                self._events_per_cut = min(2 * self._events_per_cut, MAX_CUT_EVENTS)
            yield folded, entry
            events, head = rest, head.after(folded.cut)

    def fold(self, events: Events, next_offset: int, head: Head, now: int) -> Folded:
        events = self._unwrapper.open(events)
        if not len(events):
            return Folded(self.skip(head, next_offset), events, np.zeros(0, bool))
        screening = Screening(self._source, events, self.reader, now + self._max_lead)
        timely, before = screening.is_timely, head.progress
        steps, is_late, latest = self._place_in_time(screening.times, timely, before.latest, now)
        step_numbers, distinct_steps = numbered(steps)
        tallies = {
            name: _tally(tap, screening, screening.counted_by(name, tap), step_numbers, distinct_steps)
            for name, tap in self._taps.items()
        }
        step_counts = np.bincount(step_numbers if timely.all() else step_numbers[timely], minlength=len(distinct_steps))
        got_events, late_counts = step_counts > 0, np.bincount(step_numbers[is_late], minlength=len(distinct_steps))
        ends_gap = before.after_gap and bool(timely.any())
        passed = self.passed_at(latest) if latest is not None and timely.any() else before.passed
        cut = Cut(
            self._name,
            head.partition,
            before.cut_id,
            Progress(
                next(self._ids),
                next_offset,
                latest,
                passed,
                before.after_gap and not ends_gap,
                next_offset < head.end_offset,
            ),
            head.layout,
            self._definitions_id,
            Counters(len(events), int(np.count_nonzero(screening.rejects.mask)), int(late_counts.sum())),
            event_steps=distinct_steps[got_events],
            on_time=(step_counts - late_counts)[got_events],
            blind_until=min(int(steps[timely.argmax()]), now // self._source.step) + 1 if ends_gap else None,
            tallies=tallies,
            rejections=screening.rejects.records,
            written_at=now,
        )
        return Folded(cut, events, screening.rejects.mask)

    def passed_at(self, time: int) -> int:
        """The first step that is still open when event time has reached `time`."""
        return (time - self._source.grace) // self._source.step

    def skip(self, head: Head, next_offset: int) -> Cut:
        """Moves over records that are no events, such as tombstones and aborted transactions."""
        before = head.progress
        is_behind = next_offset < head.end_offset
        progress = Progress(next(self._ids), next_offset, before.latest, before.passed, before.after_gap, is_behind)
        return self._empty(head, progress)

    def jump(self, head: Head, next_offset: int) -> Cut:
        """Moves over events that will never be read. Unless the partition starts here, they are reported as lost."""
        before = head.progress
        progress = Progress(next(self._ids), next_offset, before.latest, before.passed, after_gap=next_offset > 0)
        if before.cut_id is None:
            return self._empty(head, progress)
        lost = next_offset - before.next_offset
        position = f"{head.partition}/{before.next_offset}-{next_offset - 1}"
        return self._empty(head, progress, lost=Rejection(None, position, lost, "lost: deleted before it was read"))

    def vouch(self, head: Head, passed: int, now: int = 0) -> Cut:
        """Says that a partition with nothing to read has no events for the steps below `passed`."""
        before = head.progress
        has_lost = before.after_gap and before.latest is not None
        progress = Progress(next(self._ids), before.next_offset, before.latest, passed)
        return self._empty(head, progress, blind_until=passed if has_lost else None, now=now)

    def _empty(
        self,
        head: Head,
        progress: Progress,
        *,
        lost: Rejection | None = None,
        blind_until: int | None = None,
        now: int = 0,
    ) -> Cut:
        return Cut(
            self._name,
            head.partition,
            head.progress.cut_id,
            progress,
            head.layout,
            self._definitions_id,
            Counters(lost=lost.count if lost else 0),
            blind_until=blind_until,
            rejections=[lost] if lost else [],
            written_at=now,
        )

    def _place_in_time(
        self, times: Ints, timely: Bools, latest: int | None, now: int
    ) -> tuple[Ints, Bools, int | None]:
        """Lateness depends only on the events before each one, so batch boundaries cannot matter."""
        long_ago = -(2**62)
        reached = np.where(timely, np.minimum(times, now), long_ago)
        reached[0] = max(reached[0], long_ago if latest is None else latest)
        np.maximum.accumulate(reached, out=reached)
        steps = times // self._source.step
        open_steps = (reached - self._source.grace) // self._source.step
        is_late = timely & (steps < open_steps)
        if self._is_live and is_late.any():
            steps = np.where(is_late, open_steps, steps)
        return steps, is_late, None if reached[-1] == long_ago else int(reached[-1])


def _tally(tap: Tap, screening: Screening, counted: Counted, step_numbers: Ints, steps: Ints) -> Tally:
    if tap.subject_field:
        statistics = [screening.times[counted.rows].astype(np.float64), counted.value]
        subjects, ones = screening.subjects(tap.subject_field)[counted.rows], np.ones(len(counted.value), np.int64)
        rows = Rows(counted.key_numbers, steps[step_numbers[counted.rows]], ones, statistics, subjects)
    else:
        group, pairs = numbered(counted.key_numbers * len(steps) + step_numbers[counted.rows])
        key_numbers, step_of_pair = np.divmod(pairs, len(steps))
        pooled = tap.inference.observe(counted.value, counted.extent).pooled(group, len(pairs))
        rows = Rows(key_numbers, steps[step_of_pair], np.bincount(group, minlength=len(pairs)), pooled.columns)
    # Only the labels of counted events may reach the log.
    streams, used_keys = numbered(rows.stream)
    keys = counted.keys.take(used_keys).to_numpy(zero_copy_only=False).tolist()
    return Tally(keys, hash_keys(keys), rows.moved(streams))
