"""Membership of the consumer group, which shares out the work. No count depends on it being right."""

import asyncio
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager, suppress

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition

from streamer.adapters.clock import monotonic, pause
from streamer.adapters.kafka.cluster import DEADLINE_SECONDS
from streamer.adapters.kafka.connection import CONNECTION_ERRORS, close_within_deadline, connection_options
from streamer.config import Kafka
from streamer.times import MINUTE

SESSION_SECONDS = 10
_LONGEST_REBALANCE, _LONGEST_FAREWELL_SECONDS = MINUTE, 2


class Group(ConsumerRebalanceListener):  # type: ignore[misc]
    """Its consumer never fetches: every partition is paused as it arrives."""

    def __init__(self, kafka: Kafka, name: str) -> None:
        self._consumer = AIOKafkaConsumer(
            **connection_options(kafka),
            group_id=name,
            enable_auto_commit=False,
            session_timeout_ms=SESSION_SECONDS * 1000,
            heartbeat_interval_ms=1000,
            metadata_max_age_ms=3000,
        )
        self.share: frozenset[TopicPartition] | None = None
        """None until the first assignment. During a rebalance the worker goes on with its last share."""
        self.is_saved = asyncio.Event()
        """A rebalance clears it, and waits a moment for the worker to set it."""
        self.is_saved.set()
        self._unsettled_since: int | None = None

    @classmethod
    @asynccontextmanager
    async def connected(cls, kafka: Kafka, name: str) -> AsyncIterator["Group"]:
        group = cls(kafka, name)
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                await group._consumer.start()
            yield group
        finally:
            await group.leave()

    async def leave(self) -> None:
        await close_within_deadline(self._consumer.stop)

    def join(self, topics: Collection[str]) -> None:
        if set(topics) != self._consumer.subscription():
            self._consumer.subscribe(list(topics), listener=self)
            self._unsettled_since = monotonic()

    def take(self, partitions: Collection[TopicPartition]) -> None:
        """Works alone, outside the group."""
        self._consumer.assign(list(partitions))
        self.on_partitions_assigned(partitions)

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        self.share, self._unsettled_since = frozenset(assigned), None

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        """The next holder finds everything in the log, but a fresh snapshot spares it from repeating alerts."""
        self._unsettled_since = self._unsettled_since or monotonic()
        if revoked:
            self.is_saved.clear()
            await pause(self.is_saved, _LONGEST_FAREWELL_SECONDS)
            self.is_saved.set()

    async def report(self, offsets: Mapping[TopicPartition, int]) -> None:
        """Shows that the worker is alive, and commits offsets for lag tools. They are never read back."""
        if self._unsettled_since and monotonic() - self._unsettled_since > _LONGEST_REBALANCE:
            raise TimeoutError("the consumer group does not settle")
        await self._consumer.getmany(timeout_ms=0)
        assigned = self._consumer.assignment()
        if held := {partition: offset for partition, offset in offsets.items() if partition in assigned}:
            with suppress(*CONNECTION_ERRORS):
                await self._consumer.commit(held)
