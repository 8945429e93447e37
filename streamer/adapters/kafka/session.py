"""A worker's life on one connection to Kafka. After any failure it is thrown away, and rebuilt from the log."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from aiokafka import TopicPartition

from streamer.adapters.clock import monotonic, pause
from streamer.adapters.kafka import topics
from streamer.adapters.kafka.cluster import DEADLINE_SECONDS, Cluster
from streamer.adapters.kafka.group import SESSION_SECONDS, Group
from streamer.adapters.kafka.intake import Intake, Lane
from streamer.adapters.kafka.store import KafkaStore
from streamer.adapters.kafka.summaries import Summaries
from streamer.adapters.kafka.wire import LATEST
from streamer.adapters.status import Status
from streamer.adapters.tasks import beside
from streamer.adapters.worker import Worker
from streamer.engine.log import Cut
from streamer.errors import StreamerError
from streamer.times import SECOND

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_HOUSEKEEPING_EVERY = 2 * SECOND


class Session:
    def __init__(self, status: Status, cluster: Cluster, group: Group, stop: asyncio.Event) -> None:
        self._status, self._config = status, status.config
        self._cluster, self._group, self._stop = cluster, group, stop
        self._snapshots_topic = topics.topic_name(self._config, "snapshots")
        self._source_topics = {topic for source in status.feeds for topic in self._config.topics_of(source)}
        self._counts: dict[str, int] = {}
        self._reported_missing: set[str] = set()

    async def serve(self) -> None:
        await self._find_topics()
        self._join()
        while not self._stop.is_set():
            if self._group.share is None:
                self._status.trouble = "joining the consumer group"
                await pause(self._stop, 0.05)
                continue
            share = self._group.share
            worker, intake, summaries = await self._restore(share)
            async with beside(summaries.keep_publishing()) as publishing, beside(self._keep_house(intake)) as keeping:
                while self._is_current(worker) and not (publishing.done() or keeping.done()):
                    if not await self._round(worker, intake, self._lanes(intake)):
                        await pause(self._stop, _POLL_SECONDS)
            await self._finish(worker, intake, summaries.publish_changed)

    async def drain(self) -> None:
        await self._find_topics()
        if missing := sorted(self._source_topics - self._counts.keys()):
            raise StreamerError(f"no such topic: {', '.join(missing)}")
        await self._wait_until_alone()
        everything = [
            TopicPartition(topic, number) for topic in self._shared_topics for number in range(self._counts[topic])
        ]
        ends = await self._cluster.offsets(everything, LATEST)
        self._group.take(everything)
        worker, intake, summaries = await self._restore(frozenset(everything))
        async with beside(summaries.keep_publishing()):
            while not self._stop.is_set():
                lanes = self._lanes(intake)
                unread = [lane for lane in lanes if lane.offset < ends.get(lane.partition, 0)]
                if not unread:
                    for source, feed in self._status.feeds.items():
                        heads = [lane.head for lane in lanes if lane.feed is feed]
                        await worker.append(feed.close_last_step(heads, worker.judge.clocks[source]))
                    await worker.deliver_last()
                    break
                # A partition that is finished holds no other back.
                finished = (lane for lane in lanes if lane.offset >= ends.get(lane.partition, 0))
                await worker.append([_keeping_up(lane) for lane in finished])
                if not await self._round(worker, intake, unread):
                    await pause(self._stop, _POLL_SECONDS / 10)
        await self._finish(worker, intake, summaries.publish_all)

    async def _restore(self, share: frozenset[TopicPartition]) -> tuple[Worker, Intake, Summaries]:
        self._status.worker, self._status.trouble = None, "restoring"
        shards, store = self._shards(share), KafkaStore(self._cluster, self._config, self._counts)
        worker = await Worker.restore(self._config, store, shards)
        intake = Intake(self._cluster, worker, self._status.feeds)
        if await intake.begin(self._lanes(intake)):
            await worker.follow()
        self._status.worker, self._status.trouble = worker, None
        log.info(
            "ready, with %d of %d shards and %d partitions", len(shards), self._config.shards, len(share) - len(shards)
        )
        return worker, intake, Summaries(worker, store)

    async def _round(self, worker: Worker, intake: Intake, lanes: list[Lane]) -> bool:
        """Returns whether there is more to do at once."""
        has_more = await intake.begin(lanes) or await intake.read(lanes)
        await worker.follow()
        if worker.is_snapshot_due:
            await worker.checkpoint()
        return has_more

    async def _finish(self, worker: Worker, intake: Intake, publish_summaries: Callable[[], Awaitable[None]]) -> None:
        await worker.checkpoint()
        await publish_summaries()
        await self._report(intake)
        for feed in self._status.feeds.values():
            feed.report_absent_fields(is_final=True)

    async def _keep_house(self, intake: Intake) -> None:
        while True:
            await asyncio.sleep(_HOUSEKEEPING_EVERY / SECOND)
            self._counts |= await self._cluster.wire.partition_counts(self._source_topics)
            self._join()
            await self._report(intake)

    async def _report(self, intake: Intake) -> None:
        async with asyncio.timeout(2 * DEADLINE_SECONDS):
            await self._group.report({lane.partition: lane.offset for lane in self._lanes(intake)})

    async def _find_topics(self) -> None:
        self._counts |= await topics.ensure_own(self._cluster, self._config)
        self._counts |= await self._cluster.wire.partition_counts(self._source_topics)

    def _join(self) -> None:
        """Subscribing to a topic that is not there could create it, with a typo in its name."""
        for topic in sorted(self._source_topics - self._counts.keys() - self._reported_missing):
            log.warning("the topic %s does not exist; waiting for it", topic)
            self._reported_missing.add(topic)
        self._group.join(self._shared_topics)

    async def _wait_until_alone(self) -> None:
        """A worker that was killed stays in the group until its session ends."""
        deadline = monotonic() + (SESSION_SECONDS + 3) * SECOND
        while workers := await self._cluster.member_count(self._config.name):
            if monotonic() > deadline:
                raise StreamerError(f"--drain cannot run beside live workers, and {self._config.name} has {workers}")
            await asyncio.sleep(0.25)

    @property
    def _shared_topics(self) -> set[str]:
        """Whoever is given a partition of the snapshots topic holds that shard."""
        return {self._snapshots_topic, *(self._source_topics & self._counts.keys())}

    def _shards(self, share: frozenset[TopicPartition]) -> list[int]:
        return sorted(partition.partition for partition in share if partition.topic == self._snapshots_topic)

    def _lanes(self, intake: Intake) -> list[Lane]:
        return intake.lanes(self._group.share or (), self._counts)

    def _is_current(self, worker: Worker) -> bool:
        return not self._stop.is_set() and self._shards(self._group.share or frozenset()) == worker.judge.shards


def _keeping_up(lane: Lane) -> Cut | None:
    return (
        None if lane.clock.latest is None else lane.feed.vouch(lane.head, lane.feed.fold.passed_at(lane.clock.latest))
    )
