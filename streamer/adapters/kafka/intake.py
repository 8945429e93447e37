"""Reads a worker's share of the source partitions, and adds their cuts to the log."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from aiokafka import TopicPartition

from streamer.adapters.kafka.cluster import Cluster
from streamer.adapters.kafka.opening import opened
from streamer.adapters.kafka.records import events_of
from streamer.adapters.kafka.wire import EARLIEST, LATEST, Fetched
from streamer.adapters.registry.schemas import SchemasWanted
from streamer.adapters.service.feed import Feed
from streamer.adapters.service.follower import compute
from streamer.adapters.service.status import Status
from streamer.adapters.service.worker import Worker
from streamer.engine import codec
from streamer.engine.clock import SourceClock
from streamer.engine.fold.fold import Head
from streamer.engine.log import Cut, partition_name
from streamer.errors import StateError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lane:
    """One partition of one source, as the log stands."""

    feed: Feed
    partition: TopicPartition
    head: Head
    clock: SourceClock

    @property
    def offset(self) -> int:
        return self.head.progress.next_offset


class Intake:
    """Holds no position: each round starts from the log, so a cut that lost a race is simply made again."""

    def __init__(self, cluster: Cluster, worker: Worker, status: Status) -> None:
        self._cluster, self._worker, self._status = cluster, worker, status
        self._stalled_at: dict[TopicPartition, int] = {}

    def lanes(self, share: Collection[TopicPartition], counts: Mapping[str, int]) -> list[Lane]:
        lanes = []
        for source, feed in self._status.feeds.items():
            layout = {topic: counts[topic] for topic in self._status.config.topics_of(source) if topic in counts}
            clock = self._worker.judge.clocks[source]
            for partition in sorted(share):
                if partition.partition < layout.get(partition.topic, 0):
                    name = partition_name(*partition)
                    lanes.append(Lane(feed, partition, Head(name, layout, clock.progress(name)), clock))
        return lanes

    async def begin(self, lanes: list[Lane]) -> bool:
        """Fixes in the log where unread partitions start. Returns whether there were any."""
        fresh = [lane for lane in lanes if lane.head.progress.cut_id is None]
        for which in (EARLIEST, LATEST):
            if chosen := [lane for lane in fresh if self._start_of(lane) == which]:
                offsets = await self._cluster.offsets(list({lane.partition for lane in chosen}), which)
                await self._worker.append([lane.feed.fold.jump(lane.head, offsets[lane.partition]) for lane in chosen])
        return bool(fresh)

    async def read(self, lanes: list[Lane]) -> bool:
        """One fetch for each lane that is not too far ahead. Returns whether any has more to read."""
        has_more = False
        for feed in self._status.feeds.values():
            chosen = self._worth_reading(feed, [lane for lane in lanes if lane.feed is feed])
            answers = await self._cluster.wire.fetch({lane.partition: lane.offset for lane in chosen})
            await self._set_aside_stalled(chosen, answers)
            if len(answers) < len(chosen):
                feed.contact.missed()
            elif await self._worker.note_contact(feed):
                return True
            entries: list[bytes] = []
            for lane in chosen:
                if fetched := answers.pop(lane.partition, None):
                    new_entries, offset = await self._take(lane, fetched)
                    entries += new_entries
                    has_more |= lane.offset < offset < fetched.high_watermark
            if entries:
                await self._worker.store.append(entries)
            feed.report_absent_fields()
        return has_more

    async def _set_aside_stalled(self, lanes: list[Lane], answers: dict[TopicPartition, Fetched]) -> None:
        """While a replica is dying, the leader holds events back, and their partition only looks empty."""
        empty = [lane for lane in lanes if (answer := answers.get(lane.partition)) and not answer.data]
        ends = await self._cluster.wire.unreplicated_ends([lane.partition for lane in empty]) if empty else {}
        for lane in empty:
            if ends.get(lane.partition, lane.offset) > lane.offset and not answers[lane.partition].is_out_of_range:
                lane.feed.found_busy(lane.head.partition)
                # The first time, an event may just have come.
                if self._stalled_at.get(lane.partition) == lane.offset >= answers[lane.partition].high_watermark:
                    del answers[lane.partition]
                self._stalled_at[lane.partition] = lane.offset

    def _start_of(self, lane: Lane) -> int:
        """A partition that is added to a running source is read from its start."""
        wants_latest = self._status.config.sources[lane.feed.source].start == "latest"
        known = lane.clock.first_layout.get(lane.partition.topic)
        return LATEST if wants_latest and (known is None or lane.partition.partition < known) else EARLIEST

    def _worth_reading(self, feed: Feed, lanes: list[Lane]) -> list[Lane]:
        """The furthest behind come first, since a fetch fills up in order."""
        if self._worker.judge.is_backed_up(feed.source):
            lanes = [lane for lane in lanes if lane.clock.holds_back(lane.head.partition)]
        return sorted(lanes, key=lambda lane: (lane.head.progress.latest is not None, lane.head.progress.latest))

    async def _take(self, lane: Lane, fetched: Fetched) -> tuple[list[bytes], int]:
        """The lane's new entries, and the offset that they reach."""
        cut = None
        if fetched.is_out_of_range:
            cut = await self._after_loss(lane)
        elif fetched.data:
            try:
                return await compute(lambda: self._fold(lane, fetched))
            except SchemasWanted as wanted:
                await wanted.look_up()
                lane.feed.found_busy(lane.head.partition)
        elif lane.offset >= fetched.high_watermark:
            cut = lane.feed.found_empty(lane.head, lane.clock)
        else:
            lane.feed.found_busy(lane.head.partition)
        return ([codec.encode(cut)], cut.progress.next_offset) if cut else ([], lane.offset)

    def _fold(self, lane: Lane, fetched: Fetched) -> tuple[list[bytes], int]:
        entries, head = [], replace(lane.head, end_offset=fetched.last_stable_offset)
        source = self._status.config.sources[lane.feed.source]
        lots = events_of(fetched, f"{head.partition}/", with_times=source.time is None)
        for events, next_offset in opened(lots, fetched, source, self._cluster.registry):
            if not len(events):
                skip = lane.feed.fold.skip(head, next_offset)
                entries.append(codec.encode(skip))
                head = head.after(skip)
                continue
            for folded, entry in lane.feed.take(events, next_offset, head):
                entries.append(entry)
                head = head.after(folded.cut)
        if head.progress.next_offset < fetched.high_watermark:
            lane.feed.found_busy(head.partition)
        elif head.progress.passed == lane.head.progress.passed and (cut := lane.feed.found_empty(head, lane.clock)):
            entries.append(codec.encode(cut))
        return entries, head.progress.next_offset

    async def _after_loss(self, lane: Lane) -> Cut:
        start = (await self._cluster.offsets([lane.partition], EARLIEST))[lane.partition]
        if start <= lane.offset:
            raise StateError(
                f"{lane.head.partition} ends before offset {lane.offset}, up to which it was counted, so it was "
                "truncated or made anew. Give the source another name to read it afresh."
            )
        log.warning("%s: %d events were deleted before they were read", lane.head.partition, start - lane.offset)
        return lane.feed.fold.jump(lane.head, start)
