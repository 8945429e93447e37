"""Writes events to a source's topic."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count, repeat

from aiokafka import TopicPartition

from streamer.adapters.kafka import topics
from streamer.adapters.kafka.cluster import Cluster, TopicPlan
from streamer.adapters.kafka.connection import CONNECTION_ERRORS, describe_trouble, pass_over_abandoned_requests
from streamer.config import Config
from streamer.errors import StreamerError


class KafkaSender:
    max_event_bytes = 1_000_000
    batch_bytes = 400_000

    def __init__(self, cluster: Cluster, config: Config) -> None:
        self._cluster, self._config = cluster, config
        self._partition_counts: dict[str, int] = {}
        self._turns = count()

    async def send(self, source: str, events: list[bytes]) -> None:
        """Partitions take turns, one acknowledged batch at a time, so that none is ever ahead of an unsent event."""
        topic = self._config.topics_of(source)[0]
        if topic not in self._partition_counts:
            await self._cluster.check_rights({topic: ["Write"]})
            self._partition_counts |= await topics.ensure(self._cluster, [TopicPlan(topic, 1, {})])
        partition = TopicPartition(topic, next(self._turns) % self._partition_counts[topic])
        await self._cluster.write(partition, zip(repeat(None), events))


@asynccontextmanager
async def connected(config: Config) -> AsyncIterator[KafkaSender]:
    assert config.kafka
    pass_over_abandoned_requests()
    try:
        async with Cluster.connected(config.kafka) as cluster:
            yield KafkaSender(cluster, config)
    except CONNECTION_ERRORS as error:
        raise StreamerError(describe_trouble(config.kafka, error)) from None
