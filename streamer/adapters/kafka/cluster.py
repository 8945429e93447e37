"""A connection to Kafka: reading, writing and creating topics, each within a deadline."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka import errors as kafka_errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from streamer.adapters.kafka.connection import (
    CONNECTION_ERRORS,
    Refused,
    close_within_deadline,
    connection_options,
    is_lasting,
    where,
)
from streamer.adapters.kafka.diagnosis import diagnose
from streamer.adapters.kafka.rights import check_rights
from streamer.adapters.kafka.wire import Fetched, Wire
from streamer.adapters.registry.schemas import Registry
from streamer.config import Kafka

K = TypeVar("K")
V = TypeVar("V")

DEADLINE_SECONDS = 30
REPLICAS = 3
_BATCH_BYTES = 512 << 10
_WILL_NOT_CREATE = (
    kafka_errors.TopicAuthorizationFailedError.errno,
    kafka_errors.ClusterAuthorizationFailedError.errno,
    kafka_errors.PolicyViolationError.errno,
    kafka_errors.InvalidConfigurationError.errno,
)


@dataclass(frozen=True)
class TopicPlan:
    name: str
    partitions: int
    settings: Mapping[str, str]


def durability(replicas: int) -> dict[str, str]:
    """With fewer replicas, asking for two would stop the service whenever a broker restarts."""
    return {"min.insync.replicas": "2"} if replicas >= REPLICAS else {}


class Cluster:
    def __init__(self, kafka: Kafka) -> None:
        self.kafka = kafka
        self.registry: Registry | None = None
        options = connection_options(kafka)
        self.wire = Wire(options)
        self._admin = AIOKafkaAdminClient(**options)
        self._producer_turn, self._has_producer = asyncio.Lock(), False
        self._producer = AIOKafkaProducer(
            **options, enable_idempotence=True, compression_type="zstd", max_batch_size=_BATCH_BYTES
        )

    @classmethod
    @asynccontextmanager
    async def connected(cls, kafka: Kafka, *, is_patient: bool = True) -> AsyncIterator["Cluster"]:
        """A failure inside the block comes out with its cause, where that can be found."""
        cluster = cls(kafka)
        async with AsyncExitStack() as stack:
            for close in (cluster.wire.close, cluster._admin.close, cluster._producer.stop):
                stack.push_async_callback(close_within_deadline, close)
            if kafka.schema_registry:
                cluster.registry = Registry(kafka.schema_registry, is_patient=is_patient)
                stack.push_async_callback(cluster.registry.close)
            try:
                await cluster._start()
                yield cluster
            except CONNECTION_ERRORS as error:
                if not is_lasting(error) and (cause := await diagnose(kafka)):
                    raise cause from error
                raise

    async def _start(self) -> None:
        async with asyncio.timeout(DEADLINE_SECONDS):
            await self.wire.start()
            # This fails at once if no broker can be reached where it says it is.
            await self.wire.partition_counts([])
            await self._admin.start()

    async def check_rights(self, needs: Mapping[str, Sequence[str]], group: str | None = None) -> None:
        async with asyncio.timeout(DEADLINE_SECONDS):
            await check_rights(self.kafka, needs, group)

    async def create(self, plans: Sequence[TopicPlan]) -> dict[str, int]:
        """Returns the numbers of partitions, which are another creator's where it came first."""
        replicas = min(self.wire.broker_count, REPLICAS)
        safety = durability(replicas)
        topics = [
            NewTopic(plan.name, plan.partitions, replicas, topic_configs={**plan.settings, **safety}) for plan in plans
        ]
        for name, code, *details in (await self._admin.create_topics(topics)).topic_errors:
            if code in _WILL_NOT_CREATE:
                raise Refused(
                    f"{where(self.kafka)} will not create the topic {name} ({' '.join(filter(None, details))}); "
                    "`streamer topics` prints the commands for an administrator"
                )
            if code not in (0, kafka_errors.TopicAlreadyExistsError.errno):
                raise kafka_errors.for_code(code)(name)
        return await _until_complete(lambda: self.wire.partition_counts(plan.name for plan in plans), len(plans))

    async def read(self, partition: TopicPartition, offset: int) -> Fetched:
        return (await _until_complete(lambda: self.wire.fetch({partition: offset}), 1))[partition]

    async def offsets(self, partitions: Sequence[TopicPartition], which: int) -> dict[TopicPartition, int]:
        return await _until_complete(lambda: self.wire.offsets(partitions, which), len(partitions))

    async def write(self, partition: TopicPartition, records: Iterable[tuple[bytes | None, bytes | None]]) -> int:
        """Writes (key, value) pairs in order, and returns the first one's offset once all are acknowledged."""
        await self._start_producer()
        offsets = []
        for batch in self._batches(records):
            async with asyncio.timeout(DEADLINE_SECONDS):
                sent = await self._producer.send_batch(batch, partition.topic, partition=partition.partition)
                acknowledgement = await sent
            offsets.append(acknowledgement.offset if acknowledgement else -1)
        return int(offsets[0])

    async def _start_producer(self) -> None:
        """That takes the right to write, so it is left until `check_rights` has had its say."""
        async with asyncio.timeout(DEADLINE_SECONDS), self._producer_turn:
            if not self._has_producer:
                await self._producer.start()
                self._has_producer = True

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
