"""Keeps a judge in step with the log, and orders publishing and snapshots so that a crash loses nothing."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, Protocol, Self, TypeVar

from streamer.adapters.clock import monotonic, now
from streamer.adapters.feed import Feed
from streamer.config import Config
from streamer.engine import codec
from streamer.engine.judge.judge import Judge
from streamer.engine.judge.records import Record
from streamer.engine.judge.snapshot import Snapshot
from streamer.engine.log import Entry, Release
from streamer.engine.paging import MAX_QUEUED, Pager
from streamer.errors import StateError
from streamer.times import SECOND

log = logging.getLogger(__name__)
T = TypeVar("T")

SNAPSHOT_EVERY = 30 * SECOND
_LAST_DELIVERY = 10 * SECOND
_SNAPSHOT_SHARE = 0.05
"""The most of a worker's time that snapshots may take."""

_engine_thread = ThreadPoolExecutor(1, "engine")


async def compute(work: Callable[[], T]) -> T:
    """All folding and judging runs on one thread, so it needs no locks and leaves the event loop to heartbeats."""
    return await asyncio.get_running_loop().run_in_executor(_engine_thread, work)


async def experiment_records(judge: Judge, tests: Iterable[tuple[str, str]]) -> list[Record]:
    """One at a time, so that events are folded in between."""
    return [await compute(partial(judge.experiment_record, name, key)) for name, key in tests]


class LogGapError(StateError):
    """The log does not hold the offset that was asked for."""

    def __init__(self, offset: int) -> None:
        super().__init__(
            f"the state cannot be rebuilt: the snapshots need the delta log from offset {offset}, which it does not "
            "hold. Restore both from a backup, or start afresh under another name (embedded: another state_dir)."
        )


class Page(NamedTuple):
    entries: list[tuple[int, bytes]]
    """Each with its offset."""
    is_last: bool


class Store(Protocol):
    """Each write is durable when it returns."""

    async def append(self, entries: Sequence[bytes]) -> None: ...

    async def read(self, offset: int) -> Page: ...

    async def trim(self, offset: int) -> None: ...

    async def load_snapshot(self, shard: int) -> Snapshot | None: ...

    async def save_snapshots(self, offset: int, snapshots: Mapping[int, bytes]) -> None:
        """Keeps each shard's previous snapshot, and may drop those before it."""

    async def publish(self, records: Sequence[Record]) -> None: ...


class Worker:
    """One task at a time may call its methods. Others read `judge` through `compute`."""

    def __init__(self, config: Config, store: Store, judge: Judge) -> None:
        self.config, self.store, self.judge = config, store, judge
        self._outbox: list[Record] = []
        self._released: dict[int, int] = {}
        self._saved_offset = judge.offset
        self._saved_at, self._snapshot_cost = monotonic(), 0
        self._has_unsaved_cuts = self._has_unsaved_records = False
        self._notices_given: set[str] = set()
        sources_of = {name: config.source_of(name) for name in (*config.metrics, *config.experiments)}
        self.pager = Pager((receiver.id for receiver in config.receivers), sources_of)
        self._saved_revision = 0

    @classmethod
    async def restore(cls, config: Config, store: Store, shards: Sequence[int]) -> Self:
        # With no shard of its own, a worker still needs the clocks that every snapshot holds.
        found = [await store.load_snapshot(shard) for shard in shards or [0]]
        judge = await compute(lambda: Judge(config, shards, [snapshot for snapshot in found if snapshot]))
        # A first compilation takes seconds, which would hold up senders and look like a gap in their traffic.
        await compute(judge.rehearse)
        worker = cls(config, store, judge)
        for snapshot in found:
            if snapshot and shards:
                worker.pager.restore(snapshot.undelivered)
        await worker.follow()
        if not judge.is_restored:
            raise LogGapError(judge.offset)
        worker.pager.stand_by(judge.latest_alerts())
        return worker

    async def append(self, cuts: Sequence[Entry | None]) -> None:
        if entries := [codec.encode(cut) for cut in cuts if cut]:
            await self.store.append(entries)

    async def note_contact(self, feed: Feed) -> None:
        """Call it before adding the source's cuts, so that an outage is in the log before the steps in it close."""
        if outage := feed.contact.made():
            seconds = (outage[1] - outage[0]) // SECOND
            log.warning("%s: out of reach for %d s, which is not taken for a drop in traffic", feed.source, seconds)
            await self.append([feed.outage(*outage)])
            feed.contact.noted()

    async def follow(self) -> None:
        """Reads the log to its end, and publishes what follows from it."""
        while True:
            page = await self.store.read(self.judge.offset)
            await compute(partial(self._apply, page))
            if self._outbox:
                await self._publish()
            if page.is_last:
                break
        self.pager.watch(self.judge.clocks, now())

    async def deliver_last(self) -> None:
        """For a drain: what stands now has stood to the end. What a receiver does not take soon stays queued."""
        await self.follow()
        for source in self.judge.clocks:
            self.pager.release(source)
        deadline = monotonic() + _LAST_DELIVERY
        while any(self.pager.queues.values()) and monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    @property
    def is_snapshot_due(self) -> bool:
        """Soon after a record is published or delivered, so that a restart seldom repeats it."""
        age = monotonic() - self._saved_at
        has_news = self._has_unsaved_records or self.pager.revision != self._saved_revision
        is_wanted = has_news or (self._has_unsaved_cuts and age >= SNAPSHOT_EVERY)
        return is_wanted and age >= max(SECOND, self._snapshot_cost / _SNAPSHOT_SHARE)

    async def checkpoint(self) -> None:
        await self.follow()  # Publishes first: a crash after this repeats an alert, and never loses one.
        started, judge = monotonic(), self.judge
        undelivered, self._saved_revision = self.pager.save(self.config.shards), self.pager.revision
        snapshots = await compute(
            lambda: {each: codec.encode(judge.snapshot(each, undelivered.get(each))) for each in judge.shards}
        )
        await self.store.save_snapshots(judge.offset, snapshots)
        # The log is kept back to the snapshot before, in case the new one is ever found damaged.
        await self.append([Release(judge.shards, self._saved_offset)])
        self._released |= dict.fromkeys(judge.shards, self._saved_offset)
        if judge.reports_on_sources and len(self._released) == self.config.shards:
            await self.store.trim(min(self._released.values()))
        self._saved_offset, self._saved_at = judge.offset, monotonic()
        self._snapshot_cost = self._saved_at - started
        self._has_unsaved_cuts = self._has_unsaved_records = False

    def _apply(self, page: Page) -> None:
        for offset, data in page.entries:
            try:
                entry = codec.decode(data, Entry)
            except codec.DamagedError as error:
                raise StateError(f"entry {offset} of the delta log is damaged: {error}") from None
            if isinstance(entry, Release):
                self._released |= dict.fromkeys(entry.shards, entry.offset)
            self._has_unsaved_cuts |= not isinstance(entry, Release)
            self.judge.apply(offset, entry)
        self._outbox += self.judge.settle()
        for notice in sorted({*self.judge.notices()} - self._notices_given):
            log.warning("%s", notice)
            self._notices_given.add(notice)

    async def _publish(self) -> None:
        await self.store.publish(self._outbox)
        alerts = [record for record in self._outbox if record["type"] == "alert"]
        self._outbox, self._has_unsaved_records = [], True
        given_up = self.pager.given_up
        # Age is as of when the log was written, so that after a restart an alert goes the way that it went before.
        self.pager.offer(alerts, max(clock.written_at for clock in self.judge.clocks.values()))
        if self.pager.given_up > given_up:
            log.error("a receiver is more than %d alerts behind; giving up on the oldest", MAX_QUEUED)
        for alert in alerts[:10]:
            log.info("%s %s %r: %s", alert["state"], alert["alert"], alert["labels"], alert["explanation"])
        if len(alerts) > 10:
            log.info("and %d more alerts", len(alerts) - 10)
