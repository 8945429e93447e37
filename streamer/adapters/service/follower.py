"""Restores a judge, and keeps it in step with the log."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from streamer.adapters.service.store import Entries, LogGapError, Store
from streamer.config import Config
from streamer.engine import codec
from streamer.engine.judge.judge import Judge
from streamer.engine.judge.records import Record
from streamer.engine.judge.snapshot import Snapshot
from streamer.engine.log import Entry
from streamer.errors import StateError

T = TypeVar("T")

_engine_thread = ThreadPoolExecutor(1, "engine")


async def compute(work: Callable[[], T]) -> T:
    """All folding and judging runs on one thread, so it needs no locks and leaves the event loop to heartbeats."""
    return await asyncio.get_running_loop().run_in_executor(_engine_thread, work)


async def experiment_records(judge: Judge, tests: Iterable[tuple[str, str]]) -> list[Record]:
    """One at a time, so that events are folded in between. A change of config can remove a test meanwhile."""

    def record(name: str, key: str) -> Record | None:
        return judge.experiment_record(name, key) if judge.holds_test(name, key) else None

    return [found for test in tests if (found := await compute(partial(record, *test)))]


class Follower:
    """It writes nothing. One task at a time may call its methods; others read `judge` through `compute`."""

    def __init__(self, config: Config, store: Store) -> None:
        self.store, self.judge = store, Judge(config, [])
        self.progress = 0.0
        """How much of the restore is done."""

    @property
    def config(self) -> Config:
        return self.judge.config

    async def restore(self, shards: Sequence[int]) -> None:
        # With no shard of its own, a worker still needs the clocks that every snapshot holds.
        found = list(filter(None, await asyncio.gather(*map(self.store.load_snapshot, shards or [0]))))
        await self._resume(shards, found)

    async def follow(self, end: int | None = None) -> None:
        """Reads the log up to that offset, or as far as it reaches now."""
        start = self.judge.offset
        while end is None or self.judge.offset < end:
            page = await self.store.read(self.judge.offset)
            end = page.end_offset if end is None else end
            await self._take([entry for entry in page.entries if entry[0] < end])
            self.progress = max(self.progress, (self.judge.offset - start) / max(end - start, 1))

    async def _resume(self, shards: Sequence[int], snapshots: list[Snapshot]) -> None:
        # The judge gets the only reference, so that each snapshot is freed once it is taken in.
        handed_over = (snapshots.pop(0) for _ in range(len(snapshots)))
        self.judge = await compute(lambda: Judge(self.config, shards, handed_over))
        await self.follow()
        if not self.judge.is_restored:
            raise LogGapError(self.judge.offset)

    async def _take(self, entries: Entries) -> None:
        if entries:
            await compute(partial(self._apply, entries))

    def _apply(self, entries: Entries) -> list[Record]:
        for offset, data in entries:
            try:
                entry = codec.decode(data, Entry)
            except codec.DamagedError as error:
                raise StateError(
                    f"entry {offset} of the delta log is damaged: {error}. Restore the state from a backup, or start "
                    "afresh under another name (embedded: another state_dir)."
                ) from None
            self._notice(entry)
            self.judge.apply(offset, entry)
        return self.judge.settle()

    def _notice(self, entry: Entry) -> None:
        """For what a subclass keeps besides the judge."""
