"""Membership of the consumer group, which shares out the work. No count depends on it being right."""

from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager, suppress

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition

from streamer.adapters.kafka.cluster import CONNECTION_ERRORS, close_within_deadline, connection_options
from streamer.config import Kafka

SESSION_SECONDS = 10


class Group(ConsumerRebalanceListener):  # type: ignore[misc]
    """Its consumer never fetches: every partition is paused as it arrives."""

    def __init__(self, kafka: Kafka, name: str) -> None:
        self._consumer = AIOKafkaConsumer(
            **connection_options(kafka),
            group_id=name,
            enable_auto_commit=False,
            session_timeout_ms=SESSION_SECONDS * 1000,
            heartbeat_interval_ms=1000,
            metadata_max_age_ms=10_000,
        )
        self.share: frozenset[TopicPartition] | None = None
        """None until the first assignment. During a rebalance the worker goes on with its last share."""

    @classmethod
    @asynccontextmanager
    async def connected(cls, kafka: Kafka, name: str) -> AsyncIterator["Group"]:
        group = cls(kafka, name)
        try:
            await group._consumer.start()
            yield group
        finally:
            await close_within_deadline(group._consumer.stop)

    def join(self, topics: Collection[str]) -> None:
        if set(topics) != self._consumer.subscription():
            self._consumer.subscribe(list(topics), listener=self)

    def take(self, partitions: Collection[TopicPartition]) -> None:
        """Works alone, outside the group."""
        self._consumer.assign(list(partitions))
        self.on_partitions_assigned(partitions)

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        self.share = frozenset(assigned)

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        """There is nothing to hand over: the next owner finds everything in the log."""

    async def report(self, offsets: Mapping[TopicPartition, int]) -> None:
        """Shows that the worker is alive, and commits offsets for lag tools. They are never read back."""
        await self._consumer.getmany(timeout_ms=0)
        assigned = self._consumer.assignment()
        if held := {partition: offset for partition, offset in offsets.items() if partition in assigned}:
            with suppress(*CONNECTION_ERRORS):
                await self._consumer.commit(held)
