"""A worker's life on one connection to Kafka. After any failure it is thrown away, and rebuilt from the log."""

import asyncio
import logging
from contextlib import aclosing

from aiokafka import TopicPartition

from streamer.adapters.clock import monotonic, pause
from streamer.adapters.kafka import topics
from streamer.adapters.kafka.cluster import DEADLINE_SECONDS, Cluster
from streamer.adapters.kafka.group import SESSION_SECONDS, Group
from streamer.adapters.kafka.handover import Handover
from streamer.adapters.kafka.intake import Intake, Lane
from streamer.adapters.kafka.mirror import Mirror
from streamer.adapters.kafka.store import KafkaStore
from streamer.adapters.kafka.summaries import Summaries
from streamer.adapters.kafka.wire import LATEST
from streamer.adapters.service.status import Status
from streamer.adapters.service.worker import Worker
from streamer.adapters.tasks import beside
from streamer.engine.log import Cut
from streamer.errors import StreamerError
from streamer.times import SECOND

log = logging.getLogger(__name__)

_POLL_SECONDS, _HOUSEKEEPING_SECONDS = 0.2, 2
_POLL_SECONDS_A_LANE, _LONGEST_POLL_SECONDS = 0.01, 0.5
"""A fold costs over a millisecond however few events it has, so many partitions are read less often."""


class Session:
    def __init__(self, status: Status, cluster: Cluster, group: Group, stop: asyncio.Event) -> None:
        self._status, self._cluster, self._group, self._stop = status, cluster, group, stop
        self._snapshots_topic = topics.topic_name(status.config, "snapshots")
        self._counts: dict[str, int] = {}
        self._reported_missing: set[str] = set()
        self._announced_share: frozenset[TopicPartition] | None = None
        self.has_been_ready = False
        self._store = KafkaStore(cluster, status, self._counts)
        self._worker = Worker(status.config, self._store, status.watchdog)
        self._intake = Intake(cluster, self._worker, status)
        self._summaries = Summaries(self._worker, self._store)

    async def serve(self) -> None:
        """It joins the group only once it can work, so that others do not wait for it."""
        await self._find_topics()
        await self._restore([])
        self._join()
        mirror = Mirror(self._status, KafkaStore(self._cluster, self._status, self._counts))
        self._status.look_further = mirror.whole
        try:
            await self._work(mirror)
        finally:
            self._status.look_further = None
        await self._save()
        await self._group.leave()
        await self._summaries.publish_changed(self._status.watchdog.beat)

    async def drain(self) -> None:
        await self._find_topics()
        if missing := sorted(self._source_topics - self._counts.keys()):
            raise StreamerError(f"no such topic: {', '.join(missing)}")
        await self._wait_until_alone()
        ends = await self._cluster.offsets(self._partitions_of(self._shared_topics), LATEST)
        self._group.take(list(ends))
        await self._restore(self._shards())
        self._status.trouble, self.has_been_ready = None, True
        async with beside(self._summaries.keep_publishing()):
            while not self._stop.is_set() and await self._drain_some(ends):
                pass
        await self._save()
        self._summaries.forget_published()
        await self._summaries.publish_changed(self._status.watchdog.beat)

    async def _work(self, mirror: Mirror) -> None:
        async with (
            aclosing(Handover(self._status, self._worker)) as handover,
            beside(self._summaries.keep_publishing()) as publishing,
            beside(self._keep_house(mirror)) as keeping,
        ):
            while not (self._stop.is_set() or publishing.done() or keeping.done()):
                if await handover.advance(self._shards()):
                    self._summaries.forget_published()
                self._status.follow_config()
                has_more = await self._round(lanes := self._lanes())
                self._report_readiness()
                if not has_more:
                    for_lanes = min(len(lanes) * _POLL_SECONDS_A_LANE, _LONGEST_POLL_SECONDS)
                    await pause(self._stop, max(_POLL_SECONDS, for_lanes))

    async def _drain_some(self, ends: dict[TopicPartition, int]) -> bool:
        """Returns whether anything is left."""
        self._status.follow_config()
        worker, lanes = self._worker, self._lanes()
        if await self._intake.begin(lanes):
            await worker.follow()
            return True
        unread = [lane for lane in lanes if lane.offset < ends.get(lane.partition, 0)]
        if not unread:
            for source, feed in self._status.feeds.items():
                heads = [lane.head for lane in lanes if lane.feed is feed]
                await worker.append(feed.close_last_step(heads, worker.judge.clocks[source]))
            await worker.deliver_last()
            return False
        # A partition that is finished holds no other back.
        await worker.append([_keeping_up(lane) for lane in lanes if lane.offset >= ends.get(lane.partition, 0)])
        if not await self._round(unread):
            await pause(self._stop, _POLL_SECONDS / 10)
        return True

    async def _restore(self, shards: list[int]) -> None:
        self._status.trouble = "restoring"
        await self._worker.restore(shards)
        await self._status.employ(self._worker)

    async def _round(self, lanes: list[Lane]) -> bool:
        """Returns whether there is more to do at once."""
        has_more = await self._intake.begin(lanes) or await self._intake.read(lanes)
        await self._worker.follow()
        if self._worker.is_snapshot_due or (self._worker.has_unsaved_news and not self._group.is_saved.is_set()):
            await self._worker.checkpoint()
        self._group.is_saved.set()
        return has_more

    def _report_readiness(self) -> None:
        status, share, shards = self._status, self._group.share, self._worker.judge.shards
        if share is None:
            status.trouble = "joining the consumer group"
        elif shards != self._shards() or any(lane.head.progress.cut_id is None for lane in self._lanes()):
            status.trouble = "restoring"
        elif self._cluster.registry and self._cluster.registry.trouble:
            status.trouble = self._cluster.registry.trouble
        elif cut_off := [source for source, feed in status.feeds.items() if feed.contact.is_lost]:
            status.trouble = f"a partition of {', '.join(cut_off)} has no broker that answers"
        else:
            status.trouble, self.has_been_ready = None, True
            if share != self._announced_share:
                self._announced_share, partitions = share, len(share) - len(shards)
                log.info("ready, with %d of %d shards and %d partitions", len(shards), status.config.shards, partitions)

    async def _save(self) -> None:
        await self._worker.checkpoint()
        await self._commit_offsets()
        for feed in self._status.feeds.values():
            feed.report_absent_fields(is_final=True)

    async def _keep_house(self, mirror: Mirror) -> None:
        while True:
            await self._measure_lag()
            await asyncio.sleep(_HOUSEKEEPING_SECONDS)
            self._counts |= await self._cluster.wire.partition_counts(self._source_topics)
            self._join()
            mirror.forget_if_unused()
            await self._commit_offsets()

    async def _measure_lag(self) -> None:
        partitions = self._partitions_of(self._source_topics & self._counts.keys())
        ends = await self._cluster.wire.offsets(partitions, LATEST)
        lag = dict.fromkeys(self._status.feeds, 0)
        for lane in self._intake.lanes(ends, self._counts):
            lag[lane.feed.source] += max(ends[lane.partition] - lane.offset, 0)
        self._status.lag_events = lag

    async def _commit_offsets(self) -> None:
        async with asyncio.timeout(2 * DEADLINE_SECONDS):
            await self._group.report({lane.partition: lane.offset for lane in self._lanes()})

    async def _find_topics(self) -> None:
        self._counts |= await topics.ensure_own(self._cluster, self._status.config)
        self._counts |= await self._cluster.wire.partition_counts(self._source_topics)

    def _join(self) -> None:
        """Subscribing to a topic that is not there could create it, with a typo in its name."""
        for topic in sorted(self._source_topics - self._counts.keys() - self._reported_missing):
            log.warning("the topic %s does not exist; waiting for it", topic)
            self._reported_missing.add(topic)
        self._group.join(self._shared_topics)

    async def _wait_until_alone(self) -> None:
        """A worker that was killed stays in the group until its session ends."""
        deadline, name = monotonic() + (SESSION_SECONDS + 3) * SECOND, self._status.config.name
        while workers := await self._cluster.member_count(name):
            if monotonic() > deadline:
                raise StreamerError(f"--drain cannot run beside live workers, and {name} has {workers}")
            await asyncio.sleep(0.25)

    @property
    def _source_topics(self) -> set[str]:
        return {topic for source in self._status.feeds for topic in self._status.config.topics_of(source)}

    @property
    def _shared_topics(self) -> set[str]:
        """Whoever is given a partition of the snapshots topic holds that shard."""
        return {self._snapshots_topic, *(self._source_topics & self._counts.keys())}

    def _partitions_of(self, names: set[str]) -> list[TopicPartition]:
        return [TopicPartition(topic, number) for topic in sorted(names) for number in range(self._counts[topic])]

    def _shards(self) -> list[int]:
        return sorted(each.partition for each in self._group.share or () if each.topic == self._snapshots_topic)

    def _lanes(self) -> list[Lane]:
        return self._intake.lanes(self._group.share or (), self._counts)


def _keeping_up(lane: Lane) -> Cut | None:
    return (
        None if lane.clock.latest is None else lane.feed.vouch(lane.head, lane.feed.fold.passed_at(lane.clock.latest))
    )
