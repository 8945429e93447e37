"""Partitions and a consumer group in memory, behind clients whose every request can go wrong."""

import asyncio
import struct
from collections import Counter
from contextlib import asynccontextmanager
from contextvars import ContextVar

from aiokafka import TopicPartition
from aiokafka.errors import KafkaConnectionError
from aiokafka.record.default_records import DefaultRecordBatchBuilder

from streamer.adapters.kafka.wire import EARLIEST, Fetched

caller = ContextVar("caller")
"""The simulated process that is running."""
SESSION_SECONDS = 1.0


class Partition:
    def __init__(self):
        self.records, self.batches, self.start = [], [], 0

    def append(self, records):
        first, batch = len(self.records), DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, 1 << 30)
        for number, (key, value) in enumerate(records):
            batch.append(number, timestamp=0, key=key, value=value, headers=[])
        self.records += records
        if records:
            self.batches.append((len(self.records), struct.pack(">q", first) + bytes(batch.build())[8:]))
        return first

    def fetch(self, offset, most):
        end = len(self.records)
        batches = [batch for following, batch in self.batches if following > offset][:most] if offset < end else []
        is_out_of_range = not self.start <= offset <= end
        return Fetched(offset, is_out_of_range, end, end, [], b"" if is_out_of_range else b"".join(batches))


class Kafka:
    def __init__(self, random):
        self.random, self.topics, self.members = random, {}, []
        self.fault_rate, self.faults, self.writes_in_flight = 0.0, Counter(), 0
        self.is_down = False

    def create(self, name, partitions):
        self.topics.setdefault(name, [Partition() for _ in range(partitions)])

    def __getitem__(self, partition):
        return self.topics[partition.topic][partition.partition]

    def fault(self, *kinds):
        if self.random.random() >= self.fault_rate:
            return None
        kind = self.random.choice(kinds)
        self.faults[kind] += 1
        return kind

    def rebalance(self):
        """Each member learns of its new share in its own time, so for a while two can hold the same."""
        shares = {member: set() for member in self.members}
        for topic, partitions in self.topics.items():
            takers = [member for member in self.members if topic in member.topics]
            for number in range(len(partitions) if takers else 0):
                shares[self.random.choice(takers)].add(TopicPartition(topic, number))
        for member, share in shares.items():
            member.next_share = frozenset(share)
            member.is_saved.clear()
            asyncio.get_running_loop().call_later(self.random.uniform(0, 0.5), member.learn_share)

    def expel(self, member):
        if member in self.members:
            self.members.remove(member)
            self.rebalance()


class Cluster:
    """Stands for the product's `Cluster` and its `wire`."""

    broker_count, registry = 1, None

    def __init__(self, process):
        self._process, self._kafka, self.wire = process, process.kafka, self

    @classmethod
    @asynccontextmanager
    async def connected(cls, settings, **_):
        cluster = cls(caller.get())
        cluster.kafka = settings
        yield cluster

    async def partition_counts(self, topics):
        await self._process.travel()
        return {name: len(self._kafka.topics[name]) for name in topics if name in self._kafka.topics}

    async def create(self, plans):
        for plan in plans:
            self._kafka.create(plan.name, plan.partitions)
        return await self.partition_counts([plan.name for plan in plans])

    async def fetch(self, offsets, **_):
        most = self._kafka.random.choice([1, 3, 100, 100])
        answers = {partition: self._kafka[partition].fetch(offset, most) for partition, offset in offsets.items()}
        await self._process.travel()
        return answers

    async def read(self, partition, offset):
        return (await self.fetch({partition: offset}))[partition]

    async def offsets(self, partitions, which):
        found = {each: self._kafka[each] for each in partitions}
        answers = {each: log.start if which == EARLIEST else len(log.records) for each, log in found.items()}
        await self._process.travel()
        return answers

    async def unreplicated_ends(self, partitions):
        return {each: len(self._kafka[each].records) for each in partitions}

    async def delete_before(self, offsets):
        await self._process.travel(is_write=True)
        for partition, offset in offsets.items():
            self._kafka[partition].start = max(self._kafka[partition].start, offset)

    async def write(self, partition, records):
        records, log, kafka = list(records), self._kafka[partition], self._kafka
        await self._process.travel(is_write=True)
        fault = kafka.fault("repeated write", "partial write", "late write")
        if fault == "partial write":
            log.append(records[: kafka.random.randint(0, len(records))])
        elif fault == "late write":
            kafka.writes_in_flight += 1
            asyncio.get_running_loop().call_later(kafka.random.uniform(0, 2), self._land, log, records)
        else:
            first = log.append(records)
            if fault:
                log.append(records)
            await self._process.travel(is_write=True)
            return first
        raise KafkaConnectionError(fault)

    async def check_rights(self, needs, group=None):
        """Everything is allowed."""

    async def member_count(self, _):
        return len(self._kafka.members)

    def _land(self, log, records):
        log.append(records)
        self._kafka.writes_in_flight -= 1


class Group:
    def __init__(self, process):
        self._process, self._kafka = process, process.kafka
        self.topics, self.share, self.next_share = set(), None, None
        self.is_saved = asyncio.Event()

    @classmethod
    @asynccontextmanager
    async def connected(cls, *_):
        group = caller.get().group = cls(caller.get())
        try:
            yield group
        finally:
            await group.leave()

    def join(self, topics):
        if not self._process.is_frozen and (self not in self._kafka.members or self.topics != topics):
            self.topics = topics
            self._kafka.members += [] if self in self._kafka.members else [self]
            self._kafka.rebalance()

    def take(self, partitions):
        self.share = frozenset(partitions)

    def learn_share(self):
        if not self._process.is_frozen:
            self.share = self.next_share

    async def leave(self):
        if not self._process.is_dead:
            self._kafka.expel(self)

    async def report(self, _):
        self.learn_share()
