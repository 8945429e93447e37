"""Holds shards, and orders publishing and snapshots so that a crash loses nothing."""

import asyncio
import logging
from collections import deque
from collections.abc import Collection, Sequence
from functools import partial

from streamer.adapters.clock import monotonic, now
from streamer.adapters.service.feed import Feed
from streamer.adapters.service.follower import Follower, compute
from streamer.adapters.service.store import Entries, Store
from streamer.adapters.service.watchdog import Watchdog
from streamer.config import Config
from streamer.engine import codec
from streamer.engine.judge.paging import MAX_QUEUED, Pager
from streamer.engine.judge.records import Record
from streamer.engine.judge.snapshot import Snapshot
from streamer.engine.log import Cut, Definitions, Entry, Release
from streamer.times import MINUTE, SECOND

log = logging.getLogger(__name__)

SNAPSHOT_EVERY, QUIET_SNAPSHOT_EVERY = 30 * SECOND, 5 * MINUTE
_LONGEST_REPLAY = SECOND
"""The most judging that a shard's next holder should have to do again."""
_LAST_DELIVERY = 10 * SECOND
_SNAPSHOT_SHARE = 0.05
"""The most of a worker's time that making snapshots may take."""
_CLOCK_SKEW = 2 * SECOND


class Worker(Follower):
    def __init__(self, config: Config, store: Store, watchdog: Watchdog) -> None:
        super().__init__(config, store)
        self.pager = Pager((receiver.id for receiver in config.receivers), {})
        self.watchdog, self.saved_at = watchdog, monotonic()
        self._outbox: list[Record] = []
        self._released: dict[int, int] = {}
        self._saved_offset = self._saved_revision = self._snapshot_cost = self._unsaved_work = 0
        self._has_unsaved_records = False
        self._notices_given: set[str] = set()
        self._seconds_with_cuts: deque[int] = deque(maxlen=64)

    async def define(self, config: Config) -> None:
        """Makes the config's sources, metrics and experiments those of every worker."""
        self.judge.check(config)
        if not self.judge.is_defined:
            log.info("there is no stored state, so this is a first start")
        if not self.judge.is_defined or config.definitions != self.config.definitions:
            await self.append([Definitions(config.definitions)])
            await self.follow()
        # A first compilation takes seconds, which would hold up senders and look like a gap in their traffic.
        await compute(self.judge.rehearse)

    async def give_up(self, shards: Collection[int]) -> None:
        await self.checkpoint()
        kept = [shard for shard in self.judge.shards if shard not in shards]
        self.pager.keep(kept, self.config.shards)
        await super()._resume(kept, await compute(lambda: [self.judge.snapshot(shard) for shard in kept or [0]]))

    async def take_over(self, other: "Worker") -> None:
        """Adds the shards that another, which is finished with, has restored."""
        await other.follow()
        await self.follow(other.judge.offset)
        self._saved_offset = min(each._saved_offset for each in (self, other) if each.judge.shards)
        self._unsaved_work += other._unsaved_work
        self._has_unsaved_records |= other._has_unsaved_records
        self._notices_given |= other._notices_given
        self.pager.take_over(other.pager)
        if not self.judge.shards:
            # As at every start. Copying would take three times the state's memory.
            self.judge = other.judge
            return
        snapshots = await compute(
            lambda: [each.judge.snapshot(shard) for each in (self, other) for shard in each.judge.shards]
        )
        await super()._resume(sorted([*self.judge.shards, *other.judge.shards]), snapshots)

    async def append(self, cuts: Sequence[Entry | None]) -> None:
        if entries := [codec.encode(cut) for cut in cuts if cut]:
            await self.store.append(entries)

    async def note_contact(self, feed: Feed) -> bool:
        """Call it before adding the source's cuts, so that an outage is in the log before the steps in it close.

        Returns whether there was one, in which case the judge may have moved on.
        """
        if not (outage := feed.contact.made()):
            return False
        if not await self._was_alone_in_missing(*outage):
            seconds = (outage[1] - outage[0]) // SECOND
            log.warning("%s: out of reach for %d s, which is not taken for a drop in traffic", feed.source, seconds)
            await self.append([feed.outage(*outage)])
        feed.contact.noted()
        return True

    async def follow(self, end: int | None = None) -> None:
        """Also publishes what follows from the log."""
        await super().follow(end)
        self.watchdog.beat()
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
    def has_unsaved_news(self) -> bool:
        return self._has_unsaved_records or self.pager.revision != self._saved_revision

    @property
    def is_snapshot_due(self) -> bool:
        """Soon after a record is published or delivered, so that a restart seldom repeats it."""
        age = monotonic() - self.saved_at
        every = SNAPSHOT_EVERY if self.judge.offset > self._saved_offset + 1 else QUIET_SNAPSHOT_EVERY
        is_wanted = self.has_unsaved_news or self._unsaved_work > _LONGEST_REPLAY or age >= every
        return is_wanted and age >= max(SECOND, self._snapshot_cost / _SNAPSHOT_SHARE)

    async def checkpoint(self) -> None:
        await self.follow()  # Publishes first: a crash after this repeats an alert, and never loses one.
        await self._save_snapshots()

    async def _save_snapshots(self) -> None:
        started, judge = monotonic(), self.judge
        undelivered, self._saved_revision = self.pager.save(self.config.shards), self.pager.revision
        snapshots = await compute(
            lambda: {each: codec.encode(judge.snapshot(each, undelivered.get(each))) for each in judge.shards}
        )
        self._snapshot_cost = monotonic() - started
        if snapshots:
            await self.store.save_snapshots(judge.offset, snapshots)
            # The log is kept back to the snapshot before, in case the new one is ever found damaged.
            await self.append([Release(judge.shards, self._saved_offset)])
        self._released |= dict.fromkeys(judge.shards, self._saved_offset)
        if judge.reports_on_sources and len(self._released) == self.config.shards:
            await self.store.trim(min(self._released.values()))
        self._saved_offset, self.saved_at = judge.offset, monotonic()
        self._unsaved_work, self._has_unsaved_records = 0, False

    async def _resume(self, shards: Sequence[int], snapshots: list[Snapshot]) -> None:
        own = [(each.offset, each.undelivered) for each in snapshots if each.shard in shards]
        self._saved_offset = min((offset for offset, _ in own), default=0) if len(own) == len(shards) else 0
        for _, undelivered in own:
            self.pager.restore(undelivered)
        await super()._resume(shards, snapshots)
        self.pager.stand_by(self.judge.latest_alerts())

    async def _take(self, entries: Entries) -> None:
        if entries:
            self._outbox += await compute(partial(self._apply, entries))
            self.watchdog.beat()
        self.pager.sources_of = self.config.sources_by_name
        if self._outbox:
            await self._publish()

    def _apply(self, entries: Entries) -> list[Record]:
        started = monotonic()
        records = super()._apply(entries)
        self._unsaved_work += monotonic() - started
        for notice in sorted({*self.judge.notices()} - self._notices_given):
            log.warning("%s", notice)
            self._notices_given.add(notice)
        return records

    def _notice(self, entry: Entry) -> None:
        if isinstance(entry, Release):
            self._released |= dict.fromkeys(entry.shards, entry.offset)
        elif isinstance(entry, Cut) and (second := entry.written_at // SECOND) not in self._seconds_with_cuts:
            self._seconds_with_cuts.append(second)

    async def _was_alone_in_missing(self, start: int, end: int) -> bool:
        """This process was frozen, while other workers found the brokers and the producers at work."""
        if not self.watchdog.was_frozen(start, end):
            return False
        await self.follow()
        return any(start + _CLOCK_SKEW < second * SECOND < end - _CLOCK_SKEW for second in self._seconds_with_cuts)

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
