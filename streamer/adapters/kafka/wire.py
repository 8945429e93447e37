"""Requests to brokers, through aiokafka's internals.

Its consumer builds several Python objects for each record, and hides the high watermark of an empty fetch.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from aiokafka import AIOKafkaClient, TopicPartition
from aiokafka import errors as kafka_errors
from aiokafka.protocol.admin import DeleteRecordsRequest
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.offset import OffsetRequest
from aiokafka.record.memory_records import MemoryRecords

from streamer.adapters.kafka.batches import Batch, read_batches

EARLIEST, LATEST = -2, -1
FETCH_BYTES = 6 << 20
"""From one broker. More would take memory, and less would add to the time spent waiting for brokers."""
_LEAD_BYTES = 16 << 20
"""What the partitions may run ahead in all, since their sums wait in memory for the last one."""
_READ_COMMITTED = 1
_CONSUMER, _DEBUGGER = -1, -2


@dataclass(frozen=True)
class Fetched:
    offset: int
    is_out_of_range: bool
    high_watermark: int
    last_stable_offset: int
    """Below the high watermark while a transaction is open."""
    aborted: list[tuple[int, int]]
    """The producer and first offset of each aborted transaction."""
    data: bytes

    def batches(self) -> Iterator[Batch]:
        return read_batches(self.data, self.offset, self.aborted)

    def headers(self) -> Iterator[tuple[int, Sequence[tuple[str, bytes | None]]]]:
        """Each record's offset and headers."""
        batches = MemoryRecords(self.data)
        while batches.has_next():
            yield from ((record.offset, record.headers) for record in batches.next_batch())


class Wire:
    """A partition that cannot be reached just now is left out of an answer."""

    def __init__(self, connection: Mapping[str, Any]) -> None:
        self._client = AIOKafkaClient(**connection)
        self._leaders: dict[TopicPartition, int] = {}

    async def start(self) -> None:
        await self._client.bootstrap()

    async def close(self) -> None:
        await self._client.close()

    @property
    def broker_count(self) -> int:
        return len(self._client.cluster.brokers())

    async def partition_counts(self, topics: Iterable[str]) -> dict[str, int]:
        """Of the topics that exist. Asking creates none."""
        response = await self._ask_any_broker(MetadataRequest(sorted(topics), allow_auto_topic_creation=False))
        self._client.cluster.update_metadata(response)
        counts = {}
        for topic in response.to_object()["topics"]:
            _raise_if_lasting(topic["error_code"], topic["topic"])
            if topic["partitions"]:
                counts[topic["topic"]] = len(topic["partitions"])
            for partition in topic["partitions"]:
                self._leaders[TopicPartition(topic["topic"], partition["partition"])] = partition["leader"]
        return counts

    async def fetch(self, offsets: Mapping[TopicPartition, int]) -> dict[TopicPartition, Fetched]:
        """Answers at once. When there is more than one answer can hold, the first partitions come first."""
        size = min(FETCH_BYTES // 2, _LEAD_BYTES // max(len(offsets), 1))
        answers = await self._ask_leaders(
            {partition: (offset, size) for partition, offset in offsets.items()},
            lambda topics: FetchRequest(0, 0, FETCH_BYTES, _READ_COMMITTED, topics),
            tolerated=kafka_errors.OffsetOutOfRangeError.errno,
        )
        return {
            partition: Fetched(
                offsets[partition],
                bool(answer["error_code"]),
                answer["highwater_offset"],
                answer["last_stable_offset"],
                answer["aborted_transactions"] or [],
                answer["message_set"] or b"",
            )
            for partition, answer in answers.items()
        }

    async def offsets(
        self, partitions: Iterable[TopicPartition], which: int, asker: int = _CONSUMER
    ) -> dict[TopicPartition, int]:
        answers = await self._ask_leaders(
            dict.fromkeys(partitions, (which,)), lambda topics: OffsetRequest(asker, _READ_COMMITTED, topics)
        )
        return {partition: answer["offset"] for partition, answer in answers.items()}

    async def unreplicated_ends(self, partitions: Iterable[TopicPartition]) -> dict[TopicPartition, int]:
        """Where the leaders' own logs end, which is beyond what a consumer may read until the replicas have it."""
        return await self.offsets(partitions, LATEST, _DEBUGGER)

    async def delete_before(self, offsets: Mapping[TopicPartition, int]) -> None:
        await self._ask_leaders(
            {partition: (offset,) for partition, offset in offsets.items()},
            lambda topics: DeleteRecordsRequest(topics, 5000),
        )

    async def _ask_leaders(
        self, questions: Mapping[TopicPartition, tuple[int, ...]], request: Callable[[Any], Any], tolerated: int = 0
    ) -> dict[TopicPartition, dict[str, Any]]:
        by_leader: dict[int, dict[str, list[tuple[int, ...]]]] = defaultdict(lambda: defaultdict(list))
        for partition, question in questions.items():
            if (leader := self._leaders.get(partition, -1)) >= 0:
                by_leader[leader][partition.topic].append((partition.partition, *question))
        responses = await asyncio.gather(
            *(self._ask(leader, request(list(topics.items()))) for leader, topics in by_leader.items())
        )
        answers = dict(answer for response in responses if response for answer in _by_partition(response, tolerated))
        if len(answers) < len(questions):
            await self.partition_counts({partition.topic for partition in questions})
        return answers

    async def _ask_any_broker(self, request: Any) -> Any:
        for broker in self._client.cluster.brokers():
            if response := await self._ask(broker.nodeId, request):
                return response
        raise kafka_errors.KafkaConnectionError("no broker answers")

    async def _ask(self, broker: int, request: Any) -> Any:
        try:
            return await self._client.send(broker, request)
        except kafka_errors.KafkaError as error:
            if error.retriable:
                return None
            raise


def _by_partition(response: Any, tolerated: int) -> Iterator[tuple[TopicPartition, dict[str, Any]]]:
    """aiokafka's own `to_object` fails on the null lists that come with an error."""
    schema = response.SCHEMA
    names = schema.fields[schema.names.index("topics")].array_of.fields[1].array_of.names
    for topic, partitions, *_ in response.topics:
        for values in partitions:
            answer = dict(zip(names, values, strict=True))
            if answer["error_code"] in (0, tolerated):
                yield TopicPartition(topic, values[0]), answer
            else:
                _raise_if_lasting(answer["error_code"], topic)


def _raise_if_lasting(code: int, topic: str) -> None:
    error = kafka_errors.for_code(code)
    if code and not (error.retriable or error.invalid_metadata):
        raise error(topic)
