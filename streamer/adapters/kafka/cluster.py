"""A connection to Kafka: reading, writing and creating topics, each within a deadline."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka import errors as kafka_errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from streamer.adapters.kafka.wire import Fetched, Wire
from streamer.config import Kafka

K = TypeVar("K")
V = TypeVar("V")

CONNECTION_ERRORS = (kafka_errors.KafkaError, OSError, TimeoutError)
DEADLINE_SECONDS = 30
_BATCH_BYTES = 512 << 10


@dataclass(frozen=True)
class TopicPlan:
    name: str
    partitions: int
    settings: Mapping[str, str]


def connection_options(kafka: Kafka) -> dict[str, Any]:
    return {"bootstrap_servers": kafka.bootstrap, "client_id": "bayes-streamer", "request_timeout_ms": 15_000}


def describe_trouble(kafka: Kafka, error: Exception) -> str:
    where = ",".join(kafka.bootstrap)
    if isinstance(error, kafka_errors.KafkaConnectionError | kafka_errors.NodeNotReadyError | OSError):
        return f"cannot reach Kafka at {where}"
    return f"Kafka at {where}: {error}"


async def close_within_deadline(close: Callable[[], Awaitable[object]]) -> None:
    """aiokafka's clients can hang while they stop, when a broker is gone."""
    with suppress(*CONNECTION_ERRORS):
        async with asyncio.timeout(3):
            await close()


class Cluster:
    def __init__(self, kafka: Kafka) -> None:
        self.kafka = kafka
        options = connection_options(kafka)
        self.wire = Wire(options)
        self._admin = AIOKafkaAdminClient(**options)
        self._producer = AIOKafkaProducer(
            **options, enable_idempotence=True, compression_type="zstd", max_batch_size=_BATCH_BYTES
        )

    @classmethod
    @asynccontextmanager
    async def connected(cls, kafka: Kafka) -> AsyncIterator["Cluster"]:
        cluster = cls(kafka)
        async with AsyncExitStack() as stack:
            for close in (cluster.wire.close, cluster._admin.close, cluster._producer.stop):
                stack.push_async_callback(close_within_deadline, close)
            async with asyncio.timeout(DEADLINE_SECONDS):
                for start in (cluster.wire.start, cluster._admin.start, cluster._producer.start):
                    await start()
            yield cluster

    async def create(self, plans: Sequence[TopicPlan]) -> dict[str, int]:
        """Returns the numbers of partitions, which are another creator's where it came first."""
        replicas = min(self.wire.broker_count, 3)
        safety = {"min.insync.replicas": "2"} if replicas == 3 else {}
        topics = [
            NewTopic(plan.name, plan.partitions, replicas, topic_configs={**plan.settings, **safety}) for plan in plans
        ]
        for name, code, *_ in (await self._admin.create_topics(topics)).topic_errors:
            if code not in (0, kafka_errors.TopicAlreadyExistsError.errno):
                raise kafka_errors.for_code(code)(name)
        return await _until_complete(lambda: self.wire.partition_counts(plan.name for plan in plans), len(plans))

    async def read(self, partition: TopicPartition, offset: int) -> Fetched:
        return (await _until_complete(lambda: self.wire.fetch({partition: offset}), 1))[partition]

    async def offsets(self, partitions: Sequence[TopicPartition], which: int) -> dict[TopicPartition, int]:
        return await _until_complete(lambda: self.wire.offsets(partitions, which), len(partitions))

    async def write(self, partition: TopicPartition, records: Iterable[tuple[bytes | None, bytes | None]]) -> int:
        """Writes (key, value) pairs in order, and returns the first one's offset once all are acknowledged."""
        offsets = []
        for batch in self._batches(records):
            async with asyncio.timeout(DEADLINE_SECONDS):
                sent = await self._producer.send_batch(batch, partition.topic, partition=partition.partition)
                acknowledgement = await sent
            offsets.append(acknowledgement.offset if acknowledgement else -1)
        return int(offsets[0])

    def _batches(self, records: Iterable[tuple[bytes | None, bytes | None]]) -> Iterator[Any]:
        batch = self._producer.create_batch()
        for key, value in records:
            if batch.append(key=key, value=value, timestamp=None) is None:
                yield batch
                batch = self._producer.create_batch()
                batch.append(key=key, value=value, timestamp=None)
        yield batch

    async def member_count(self, group: str) -> int:
        async def ask() -> dict[str, int]:
            with suppress(kafka_errors.GroupCoordinatorNotAvailableError):
                (response,) = await self._admin.describe_consumer_groups([group])
                (description,) = response.to_object()["groups"]
                if not description["error_code"]:
                    return {group: len(description["members"])}
            return {}

        return (await _until_complete(ask, 1))[group]


async def _until_complete(ask: Callable[[], Awaitable[dict[K, V]]], size: int) -> dict[K, V]:
    """Rides out a change of leader."""
    async with asyncio.timeout(DEADLINE_SECONDS):
        while len(answers := await ask()) < size:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    return answers
