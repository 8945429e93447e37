"""What the delta log holds. The names of these fields are part of the stored format."""

import zlib
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from msgspec import Struct, field

from streamer.arrays import Floats, Index, Ints

LABEL_SEPARATOR = "\0"
"""A stream's key is its label values, in the order of their names, joined by this."""


class Rows(Struct, frozen=True):
    """Partial sums: a row for each stream and step that had events."""

    stream: Ints
    step: Ints
    observations: Ints
    statistics: list[Floats]
    subjects: Ints | None = None
    """Hashes of an experiment's `unit`. With them there is a row for each event."""

    def __len__(self) -> int:
        return len(self.step)

    def __getitem__(self, index: Index) -> "Rows":
        if isinstance(index, np.ndarray) and index.dtype == bool:
            # A mask would be searched once for each column.
            index = np.flatnonzero(index)
        columns = [column[index] for column in self.statistics]
        subjects = None if self.subjects is None else self.subjects[index]
        return Rows(self.stream[index], self.step[index], self.observations[index], columns, subjects)

    def moved(self, stream: Ints, step: Ints | None = None) -> "Rows":
        return Rows(stream, self.step if step is None else step, self.observations, self.statistics, self.subjects)

    @staticmethod
    def concatenate(parts: Sequence["Rows"]) -> "Rows":
        subjects = [part.subjects for part in parts if part.subjects is not None]
        return Rows(
            np.concatenate([part.stream for part in parts]),
            np.concatenate([part.step for part in parts]),
            np.concatenate([part.observations for part in parts]),
            [np.concatenate(columns) for columns in zip(*(part.statistics for part in parts), strict=True)],
            np.concatenate(subjects) if subjects else None,
        )


class Tally(Struct, frozen=True):
    """One metric's share of a cut. `rows.stream` counts into `keys`."""

    keys: list[str]
    key_hashes: Ints
    rows: Rows


def hash_keys(keys: list[str]) -> Ints:
    """A stream's shard is this hash modulo the number of shards. It must never change."""
    return np.fromiter(map(zlib.crc32, map(str.encode, keys)), np.int64, len(keys)) & 0xFFFF


class Rejection(Struct, frozen=True):
    metric: str | None
    """None where no metric could use the event."""
    position: str
    count: int
    reason: str


class Progress(Struct, frozen=True):
    """How far one partition of a source has been read."""

    cut_id: str | None = None
    next_offset: int = 0
    latest: int | None = None
    """Its greatest event time, never ahead of the wall clock."""
    passed: int | None = None
    """It lets the steps below this one close."""
    after_gap: bool = False
    """Events just before `next_offset` were never read."""
    is_behind: bool = False
    """There was more to read."""


class Counters(Struct, frozen=True):
    events: int = 0
    rejected: int = 0
    late: int = 0
    lost: int = 0

    def __add__(self, other: "Counters") -> "Counters":
        return Counters(
            self.events + other.events, self.rejected + other.rejected, self.late + other.late, self.lost + other.lost
        )


def _no_steps() -> Ints:
    return np.zeros(0, np.int64)


class Cut(Struct, frozen=True, tag=True):
    """A range of one partition, folded. It counts only if its parent is the last cut that counted, and its
    definitions are those in force.
    """

    source: str
    partition: str
    parent: str | None
    progress: Progress
    layout: dict[str, int]
    """The number of partitions in each of the source's topics."""
    definitions_id: str
    counters: Counters = Counters()
    event_steps: Ints = field(default_factory=_no_steps)
    """The steps that got events, beside the number of those events that were on time in their partition."""
    on_time: Ints = field(default_factory=_no_steps)
    blind_until: int | None = None
    """Events are missing from the open steps below this one, so those steps say nothing about a rate."""
    tallies: dict[str, Tally] = {}
    rejections: list[Rejection] = []
    written_at: int = 0
    """By the wall clock."""


class Doubt(Struct, frozen=True, tag=True):
    """Events may be missing from the steps from `start` up to `end`, as far as those are still open."""

    source: str
    start: int
    end: int
    is_blind: bool = True
    """They then say nothing about a rate. Otherwise they count, but cannot show that a rate has fallen."""
    disproved_by: tuple[int, int] = (0, 0)
    """An event in this range of steps shows that senders kept theirs, and ends the blindness."""


class Release(Struct, frozen=True, tag=True):
    """These shards have snapshots that need nothing of the log below `offset`."""

    shards: list[int]
    offset: int


class Definitions(Struct, frozen=True, tag=True):
    """The sources, metrics and experiments that every worker goes by from here on."""

    text: str


Entry: TypeAlias = Cut | Doubt | Release | Definitions


def partition_name(topic: str, number: int) -> str:
    return f"{topic}/{number}"
