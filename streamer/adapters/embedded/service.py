"""Takes in events that are handed to it, and keeps time moving between them."""

import asyncio
import logging
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from streamer.adapters.clock import now, pause
from streamer.adapters.embedded.sqlite import SqliteStore
from streamer.adapters.service.follower import compute
from streamer.adapters.service.status import Status
from streamer.adapters.service.worker import Worker
from streamer.engine.events import Events, split_lines
from streamer.engine.fold.fold import Folded, Head
from streamer.engine.judge.records import Record, rejected_records
from streamer.engine.log import partition_name

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.25
_SHARED_BYTES = 4 << 20


@dataclass(eq=False)
class _Post:
    json_lines: bytes
    receipt: Record | None = None


class Embedded:
    """Each source is a log of one partition, in which an event's offset is the number of events before it."""

    def __init__(self, status: Status, store: SqliteStore, worker: Worker) -> None:
        self.status, self.store, self._worker = status, store, worker
        self._turn = asyncio.Lock()
        self._waiting: dict[str, list[_Post]] = defaultdict(list)
        self._refusing_since: int | None = None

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
        post = _Post(json_lines)
        self._waiting[source].append(post)
        try:
            async with self._turn:
                if post.receipt is None:
                    await self._note_refusals()
                    await self._take_with_others(source, post)
        except sqlite3.Error:
            self._refusing_since = self._refusing_since or now()
            raise
        finally:
            self._waiting[source].remove(post)
        assert post.receipt is not None
        return post.receipt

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

    async def _note_refusals(self) -> None:
        """Posts that the disk had no room for are no drop in traffic. Time stands still until that is in the log."""
        if self._refusing_since is not None:
            await self._worker.append([feed.outage(self._refusing_since, now()) for feed in self.status.feeds.values()])
            self._refusing_since = None

    async def _tick(self) -> None:
        await self._note_refusals()
        for source, feed in self.status.feeds.items():
            await self._worker.note_contact(feed)
            await self._worker.append([feed.found_empty(self._head(source), self._worker.judge.clocks[source])])
            feed.report_absent_fields()
        await self._worker.follow()
        if self._worker.is_snapshot_due:
            await self._worker.checkpoint()

    async def _take_with_others(self, source: str, post: _Post) -> None:
        """Posts that wait share one query and one sync of the disk, which cost more than a thousand events."""
        if self.status.trouble:
            # A cut must continue the last one that was written, which the judge may not have read.
            await self._worker.follow()
        await self._worker.note_contact(self.status.feeds[source])
        posts, size = [post], len(post.json_lines)
        for other in self._waiting[source]:
            if other is not post and other.receipt is None and (size := size + len(other.json_lines)) <= _SHARED_BYTES:
                posts.append(other)
        pieces, receipts = await compute(lambda: self._fold(source, posts))
        rejected_events = [kept for folded, _ in pieces for kept in _rejected(folded)]
        await self.store.append([entry for _, entry in pieces], rejected_events)
        for taken, receipt in zip(posts, receipts, strict=False):
            taken.receipt = receipt
        with self._surviving_disk_trouble():
            await self._worker.follow()

    def _fold(self, source: str, posts: list[_Post]) -> tuple[list[tuple[Folded, bytes]], list[Record]]:
        """With a receipt for each post; or for the first alone, where rejections would have to be told apart."""
        lines = [split_lines(post.json_lines).values for post in posts]
        head, values = self._head(source), pa.concat_arrays(lines) if len(lines) > 1 else lines[0]
        offsets = head.progress.next_offset + np.arange(len(values))
        events = Events(values, offsets, f"{head.partition}/", arrived=np.full(len(values), now()))
        pieces = self.status.feeds[source].take(events, int(offsets[-1]) + 1, head) if len(values) else []
        cuts = [folded.cut for folded, _ in pieces]
        rejected = [record for cut in cuts for record in rejected_records(source, cut.rejections)]
        if rejected and len(posts) > 1:
            return self._fold(source, posts[:1])
        # A line in an envelope may hold any number of events.
        counted = np.concatenate([offsets[:0], *(folded.events.offsets for folded, _ in pieces)])
        ends = np.searchsorted(counted, head.progress.next_offset + np.cumsum(list(map(len, lines))))
        about_rejections = {"rejected_events": sum(cut.counters.rejected for cut in cuts), "rejected": rejected}
        return pieces, [{"events": count} | about_rejections for count in np.diff(ends, prepend=0).tolist()]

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
            self.status.watchdog.beat()
        else:
            self.status.trouble = None


def _rejected(folded: Folded) -> Iterator[tuple[str, bytes]]:
    rows, events = np.flatnonzero(folded.is_rejected), folded.events
    positions = (f"{events.origin}{offset}" for offset in events.offsets[rows].tolist())
    return zip(positions, events.values.take(rows).to_pylist(), strict=True)
