"""Which cuts count, and how far they take event time. Every worker derives the same clock from the log."""

from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct, field
from msgspec.structs import replace

from streamer.arrays import Ints
from streamer.engine.log import Counters, Cut, Doubt, Progress, partition_name

_LONG_AGO = -(2**62)


class SourceClock(Struct):
    step_length: int
    layout: dict[str, int] = field(default_factory=dict)
    first_layout: dict[str, int] = field(default_factory=dict)
    """Each topic's number of partitions when it was first read."""
    partitions: dict[str, Progress] = field(default_factory=dict)
    counters: Counters = Counters()
    open_step: int | None = None
    """Every step below this one is closed. None until all the partitions have been heard from."""
    last_step: int | None = None
    """The latest step that holds an event."""
    latest: int | None = None
    doubts: list[Doubt] = field(default_factory=list)
    written_at: int = 0

    @property
    def time(self) -> int | None:
        """The end of the last closed step."""
        return None if self.open_step is None else self.open_step * self.step_length

    @property
    def is_behind(self) -> bool:
        return any(self.progress(name).is_behind for name in self._partition_names())

    def progress(self, partition: str) -> Progress:
        return self.partitions.get(partition, Progress())

    def accepts(self, cut: Cut) -> bool:
        """False for a repeat, and for the cut of a worker that lost a race."""
        return cut.parent == self.progress(cut.partition).cut_id

    def holds_back(self, partition: str) -> bool:
        """Whether no more steps can close until this partition moves on."""
        passed = self.progress(partition).passed
        return passed is None or passed == self._least_passed()

    def record(self, cut: Cut) -> None:
        self.counters += cut.counters + Counters(late=self._late_for_the_source(cut))
        if len(cut.event_steps):
            self.last_step = _greatest(self.last_step, int(cut.event_steps.max()), self.open_step)
            self._review_doubts(cut.event_steps)
        if self.open_step is not None and cut.layout.keys() - self.layout.keys():
            # All the history of a topic that is added is late, and so lands in this one step.
            self.doubt(Doubt(cut.source, self.open_step, self.open_step + 1))
        self.partitions[cut.partition] = cut.progress
        self.layout = {topic: max(size, self.layout.get(topic, 0)) for topic, size in cut.layout.items()}
        self.first_layout = cut.layout | self.first_layout
        self.latest = _greatest(self.latest, cut.progress.latest)
        self.written_at = max(self.written_at, cut.written_at)
        if cut.blind_until is not None:
            self.doubt(Doubt(cut.source, _LONG_AGO, cut.blind_until))
        self.open_step = _greatest(self.open_step, self._least_passed())

    def doubt(self, doubt: Doubt) -> None:
        self.doubts.append(doubt if self.open_step is None else replace(doubt, start=max(doubt.start, self.open_step)))

    def take_runs(self, start: int | None) -> Iterator[tuple[int | None, int, Doubt | None]]:
        """The closed steps from `start` (None: the beginning), in runs that are each under one doubt or none."""
        if self.open_step is None:
            return
        first, doubts = _LONG_AGO if start is None else start, sorted(self.doubts, key=lambda doubt: not doubt.is_blind)
        inner = {edge for doubt in doubts for edge in (doubt.start, doubt.end) if first < edge < self.open_step}
        for begin, end in pairwise(sorted({first, self.open_step, *inner})):
            doubt = next((doubt for doubt in doubts if doubt.start <= begin < doubt.end), None)
            yield None if begin == _LONG_AGO else begin, end, doubt
        self.doubts = [doubt for doubt in self.doubts if doubt.end > self.open_step]

    def _review_doubts(self, event_steps: Ints) -> None:
        for place, doubt in enumerate(self.doubts[:]):
            first, end = doubt.disproved_by
            if doubt.is_blind and ((first <= event_steps) & (event_steps < end)).any():
                closed = doubt.start if self.open_step is None else min(doubt.end, self.open_step)
                self.doubts[place] = Doubt(doubt.source, doubt.start, closed)
                self.doubt(replace(doubt, is_blind=False))

    def _partition_names(self) -> list[str]:
        return [partition_name(topic, number) for topic, size in self.layout.items() for number in range(size)]

    def _least_passed(self) -> int | None:
        passed = [self.progress(name).passed for name in self._partition_names()]
        known = [step for step in passed if step is not None]
        return min(known) if known and len(known) == len(passed) else None

    def _late_for_the_source(self, cut: Cut) -> int:
        """Events that were on time in their partition, but whose step closed while it was idle."""
        if self.open_step is None:
            return 0
        return int(cut.on_time[cut.event_steps < self.open_step].sum())


def _greatest(*values: int | None) -> int | None:
    return max((value for value in values if value is not None), default=None)
