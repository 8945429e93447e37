"""Takes in events that are handed to it, and keeps time moving between them."""

import asyncio
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from streamer.adapters.clock import now, pause
from streamer.adapters.embedded.sqlite import SqliteStore
from streamer.adapters.follower import compute
from streamer.adapters.status import Status
from streamer.adapters.worker import Worker
from streamer.engine.fold.events import Events, split_lines
from streamer.engine.fold.fold import Folded, Head
from streamer.engine.judge.records import Record, rejected_records
from streamer.engine.log import partition_name

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.25


class Embedded:
    """Each source is a log of one partition, in which an event's offset is the number of events before it."""

    def __init__(self, status: Status, store: SqliteStore, worker: Worker) -> None:
        self.status, self.store, self._worker = status, store, worker
        self._turn = asyncio.Lock()

    @classmethod
    async def restore(cls, status: Status, store: SqliteStore) -> "Embedded":
        worker = Worker(status.config, store, status.watchdog)
        await worker.restore(range(status.config.shards))
        await status.employ(worker)
        # While the service was down, nobody could send it events.
        last_seen = {source: worker.judge.clocks[source].written_at for source in status.feeds}
        await worker.append([status.feeds[source].outage(time, now()) for source, time in last_seen.items() if time])
        await worker.follow()
        status.trouble = None
        return cls(status, store, worker)

    async def take(self, source: str, json_lines: bytes) -> Record:
        """Returns a receipt once the events are on disk. If it raises, none of them was counted."""
        async with self._turn:
            if self.status.trouble:
                # A cut must continue the last one that was written, which the judge may not have read.
                await self._worker.follow()
            await self._worker.note_contact(self.status.feeds[source])
            pieces = await compute(lambda: self._fold(source, json_lines))
            folds = [folded for folded, _ in pieces]
            await self.store.append(
                [entry for _, entry in pieces], [kept for each in folds for kept in _rejected(each)]
            )
            with self._surviving_disk_trouble():
                await self._worker.follow()
        return {
            "events": sum(each.cut.counters.events for each in folds),
            "rejected_events": sum(each.cut.counters.rejected for each in folds),
            "rejected": [record for each in folds for record in rejected_records(source, each.cut.rejections)],
        }

    async def run(self, stop: asyncio.Event) -> None:
        while not stop.is_set():
            async with self._turn:
                with self._surviving_disk_trouble():
                    await self._tick()
            await pause(stop, _TICK_SECONDS)

    async def drain(self) -> None:
        for source, feed in self.status.feeds.items():
            await self._worker.append(feed.close_last_step([self._head(source)], self._worker.judge.clocks[source]))
        await self._worker.deliver_last()

    async def finish(self) -> None:
        async with self._turn:
            for feed in self.status.feeds.values():
                feed.report_absent_fields(is_final=True)
            with self._surviving_disk_trouble():
                await self._worker.checkpoint()

    async def _tick(self) -> None:
        for source, feed in self.status.feeds.items():
            await self._worker.note_contact(feed)
            await self._worker.append([feed.found_empty(self._head(source), self._worker.judge.clocks[source])])
            feed.report_absent_fields()
        await self._worker.follow()
        if self._worker.is_snapshot_due:
            await self._worker.checkpoint()

    def _fold(self, source: str, json_lines: bytes) -> list[tuple[Folded, bytes]]:
        values, _ = split_lines(json_lines)
        if not len(values):
            return []
        head = self._head(source)
        offsets = head.progress.next_offset + np.arange(len(values))
        events = Events(values, offsets, f"{head.partition}/", arrived=np.full(len(values), now()))
        return self.status.feeds[source].take(events, int(offsets[-1]) + 1, head)

    def _head(self, source: str) -> Head:
        partition = partition_name(source, 0)
        return Head(partition, {source: 1}, self._worker.judge.clocks[source].progress(partition))

    @contextmanager
    def _surviving_disk_trouble(self) -> Iterator[None]:
        """What is in the log is safe; whatever follows from it is tried again on the next tick."""
        try:
            yield
        except sqlite3.Error as error:
            if not self.status.trouble:
                log.error("%s: %s; retrying", self.store.path, error)
            self.status.trouble = f"cannot use the state file: {error}"
        else:
            self.status.trouble = None


def _rejected(folded: Folded) -> Iterator[tuple[str, bytes]]:
    rows, events = np.flatnonzero(folded.is_rejected), folded.events
    positions = (f"{events.origin}{offset}" for offset in events.offsets[rows].tolist())
    return zip(positions, events.values.take(rows).to_pylist(), strict=True)
