"""The log, the snapshots and the published records, in topics."""

import asyncio
import secrets
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import msgspec
from aiokafka import TopicPartition

from streamer.adapters.kafka.cluster import Cluster
from streamer.adapters.kafka.topics import topic_name
from streamer.adapters.kafka.wire import EARLIEST
from streamer.adapters.links import linked
from streamer.adapters.service.follower import compute
from streamer.adapters.service.status import Status
from streamer.adapters.service.store import LogGapError, Page, choose_snapshot
from streamer.engine.judge.records import Record
from streamer.engine.judge.snapshot import Snapshot

CHUNK_BYTES = 500_000
_CHUNK_HEADER = struct.Struct(">8sI")
_ROLES = dict.fromkeys(("summary", "experiment", "tombstone"), "summaries") | {
    "alert": "alerts",
    "rejected": "rejected",
}

Routed: TypeAlias = dict[TopicPartition, list[tuple[bytes, bytes | None]]]


class KafkaStore:
    """A snapshot is a run of records in its shard's partition, each a random id for the write, a number and a chunk.

    The snapshot's own checksum tells whether the chunks are complete.
    """

    def __init__(self, cluster: Cluster, status: Status, partition_counts: Mapping[str, int]) -> None:
        self._cluster, self._status, self._partition_counts = cluster, status, partition_counts
        self._log = self._partition("deltas", 0)
        self._snapshot_starts: dict[TopicPartition, int] = {}
        self._topics = {kind: topic_name(status.config, role) for kind, role in _ROLES.items()}
        self._summaries_turn, self._deleted = asyncio.Lock(), set[bytes]()

    async def append(self, entries: Sequence[bytes]) -> None:
        await self._cluster.write(self._log, ((None, entry) for entry in entries))

    async def read(self, offset: int) -> Page:
        return await self._read(self._log, offset)

    async def trim(self, offset: int) -> None:
        await self._cluster.wire.delete_before({self._log: offset})

    async def load_snapshot(self, shard: int) -> Snapshot | None:
        partition = self._partition("snapshots", shard)
        offset = (await self._cluster.offsets([partition], EARLIEST))[partition]
        writes: dict[bytes, dict[int, bytes]] = defaultdict(dict)
        starts: dict[bytes, int] = {}
        end = None
        while end is None or offset < end:
            entries, end = await self._read(partition, offset)
            self._status.watchdog.beat()
            for position, value in entries:
                write_id, number = _CHUNK_HEADER.unpack_from(value.ljust(_CHUNK_HEADER.size))
                writes[write_id][number], offset = value[_CHUNK_HEADER.size :], position + 1
                starts.setdefault(write_id, position)
        joined = (b"".join(chunks.pop(number) for number in sorted(chunks)) for chunks in writes.values())
        found = await compute(lambda: choose_snapshot(shard, joined))
        if not found:
            return None
        self._snapshot_starts[partition] = list(starts.values())[found[0]]
        return found[1]

    async def save_snapshots(self, offset: int, snapshots: Mapping[int, bytes]) -> None:
        """Whatever stands before the previous snapshot was written before the log was read up to `offset`.

        So it is older than the new one, even if this worker has been frozen and has lost its shards.
        """
        partitions = [self._partition("snapshots", shard) for shard in snapshots]
        starts = await asyncio.gather(*map(self._cluster.write, partitions, map(_chunks, snapshots.values())))
        previous = {each: self._snapshot_starts[each] for each in partitions if self._snapshot_starts.get(each, 0) > 0}
        await self._cluster.wire.delete_before(previous)
        self._snapshot_starts |= zip(partitions, starts, strict=True)

    async def publish(self, records: Sequence[Record]) -> None:
        by_partition = await asyncio.to_thread(self._route, records)
        summaries = {
            each: by_partition.pop(each) for each in list(by_partition) if each.topic == self._topics["summary"]
        }
        await asyncio.gather(*map(self._cluster.write, by_partition, by_partition.values()))
        if summaries:
            await self._write_summaries(summaries)

    def forget_tombstones(self) -> None:
        """Call it before taking the streams whose summaries are to be published."""
        self._deleted.clear()

    async def _write_summaries(self, by_partition: Routed) -> None:
        """A summary that was worked out before its stream expired must not land after the tombstone."""
        async with self._summaries_turn:
            for partition, records in by_partition.items():
                self._deleted |= {key for key, value in records if value is None}
                if current := [(key, value) for key, value in records if value is None or key not in self._deleted]:
                    await self._cluster.write(partition, current)

    def _route(self, records: Sequence[Record]) -> Routed:
        routed: Routed = defaultdict(list)
        for record in records:
            topic = self._topics[record["type"]]
            record = linked(record, self._status.url) if record["type"] == "alert" else record
            owner = {name: record[name] for name in ("source", "metric", "experiment", "labels") if name in record}
            key = msgspec.json.encode(owner, order="sorted")
            partition = TopicPartition(topic, zlib.crc32(key) % self._partition_counts[topic])
            routed[partition].append((key, None if record["type"] == "tombstone" else msgspec.json.encode(record)))
        return routed

    async def _read(self, partition: TopicPartition, offset: int) -> Page:
        fetched = await self._cluster.read(partition, offset)
        if fetched.is_out_of_range:
            raise LogGapError(offset)
        entries: list[tuple[int, bytes]] = []
        for batch in fetched.batches():
            entries += zip(batch.offsets.tolist(), batch.values.fill_null(b"").to_pylist(), strict=True)
        return Page(entries, fetched.high_watermark)

    def _partition(self, role: str, number: int) -> TopicPartition:
        return TopicPartition(topic_name(self._status.config, role), number)


def _chunks(snapshot: bytes) -> Iterable[tuple[None, bytes]]:
    write_id = secrets.token_bytes(8)
    for number, start in enumerate(range(0, len(snapshot), CHUNK_BYTES)):
        yield None, _CHUNK_HEADER.pack(write_id, number) + snapshot[start : start + CHUNK_BYTES]
