"""What a worker needs of Kafka or SQLite."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeAlias

from streamer.engine.judge.records import Record
from streamer.engine.judge.snapshot import Snapshot, newest_whole
from streamer.errors import StateError

log = logging.getLogger(__name__)

Entries: TypeAlias = list[tuple[int, bytes]]
"""Each with its offset."""


class LogGapError(StateError):
    """The log does not hold the offset that was asked for."""

    def __init__(self, offset: int) -> None:
        super().__init__(
            f"the state cannot be rebuilt: the snapshots need the delta log from offset {offset}, which it does not "
            "hold. Restore both from a backup, or start afresh under another name (embedded: another state_dir)."
        )


class Page(NamedTuple):
    entries: Entries
    end_offset: int


class Store(Protocol):
    """Each write is durable when it returns."""

    async def append(self, entries: Sequence[bytes]) -> None: ...

    async def read(self, offset: int) -> Page: ...

    async def trim(self, offset: int) -> None: ...

    async def load_snapshot(self, shard: int) -> Snapshot | None: ...

    async def save_snapshots(self, offset: int, snapshots: Mapping[int, bytes]) -> None:
        """Keeps each shard's previous snapshot, and may drop those before it."""

    async def publish(self, records: Sequence[Record]) -> None: ...


def choose_snapshot(shard: int, candidates: Iterable[bytes]) -> tuple[int, Snapshot] | None:
    return newest_whole(
        candidates, lambda: log.warning("shard %d: passing over a damaged or unfinished snapshot", shard)
    )
