"""A shard's state at an offset of the log. The names of these fields are part of the stored format."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from streamer.alerts.rule import Records
from streamer.arrays import Bools, Floats, Ints
from streamer.engine import codec
from streamer.engine.clock import SourceClock
from streamer.engine.log import Rows

Columns: TypeAlias = dict[str, codec.Packed]
"""They stay packed until they are taken in, since every shard's are in memory at once."""


class SavedAlert(Struct, frozen=True):
    fingerprint: str
    state: Columns
    latest: dict[str, dict[str, Any]]
    """The last alert record of each stream that has had one, by key."""


class SavedMetric(Struct, frozen=True):
    source: str
    fingerprint: str
    label_names: list[str]
    keys: list[str]
    streams: Columns
    alerts: dict[str, SavedAlert]
    pending: Rows
    """The partial sums of steps that are still open."""


class SavedSubjects(Struct, frozen=True):
    hashes: Ints
    cells: NDArray[np.int32]
    is_in_two: Bools
    times: Floats
    """This and `sums` are of the last subjects, which have yet to count."""
    sums: list[NDArray[Any]]
    cohort_steps: Ints
    """The steps in which those were assigned, beside the number of all subjects after each."""
    cohort_ends: Ints
    strays: list[Rows]
    """For each measure, the recent outcomes that had no assignment."""
    counts: dict[str, int]

    @classmethod
    def empty(cls, sum_types: Iterable[type]) -> "SavedSubjects":
        none = np.zeros(0, np.int64)
        sums: list[NDArray[Any]] = [np.zeros(0, each) for each in sum_types]
        return cls(none, np.zeros(0, np.int32), np.zeros(0, bool), np.zeros(0), sums, none, none, [], {})


class SavedExperiment(Struct, frozen=True):
    source: str
    fingerprint: str
    rules: str
    cells: list[str] = []
    admitted: list[int] = []
    pending: dict[str, Rows] = {}
    subjects: SavedSubjects | None = None
    tests: dict[str, dict[str, Any]] = {}
    last_seen: dict[str, dict[str, int]] = {}
    """For each test and arm, the last step in which a subject came."""
    alerts: list[dict[str, Any]] = []
    refused_for: str | None = None


class Snapshot(Struct, frozen=True):
    shard: int
    shard_count: int
    offset: int
    """The first entry of the log that it does not include."""
    definitions: str
    clocks: dict[str, SourceClock]
    whole_from: dict[str, int]
    """For a metric that began in mid-stream, the first step of which no partition had been read."""
    metrics: dict[str, SavedMetric]
    experiments: dict[str, SavedExperiment]
    undelivered: dict[str, list[dict[str, Any]]]
    """Alert records, by receiver."""
    recent_rejections: list[dict[str, Any]]


def to_columns(records: Records) -> Columns:
    return {name: codec.pack_array(records[name]) for name in records.dtype.names or ()}


def from_columns(columns: Columns, dtype: np.dtype[Any], size: int) -> Records:
    """A change of `dispersion` can add fields to an alert's state, which start afresh, or take some away."""
    records = np.zeros(size, dtype)
    for name in columns.keys() & set(dtype.names or ()):
        records[name] = codec.unpack_array(columns[name])
    return records


class _Position(Struct):
    """All that is read of a snapshot until it is chosen, since two whole ones would double the memory."""

    offset: int


def newest_whole(candidates: Iterable[bytes], on_damage: Callable[[], None]) -> tuple[int, Snapshot] | None:
    """The undamaged snapshot with the highest offset, whoever wrote it, and its place among the candidates."""
    best = None
    for place, data in enumerate(candidates):
        try:
            offset = codec.decode(data, _Position).offset
        except codec.DamagedError:
            on_damage()
            continue
        if best is None or offset >= best[0]:
            best = offset, place, data
    return best and (best[1], codec.decode(best[2], Snapshot))
