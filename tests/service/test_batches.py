"""Record batches that aiokafka's writer made, whole and damaged."""

import random
import struct

import pytest
from aiokafka.errors import CorruptRecordException
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.util import calc_crc32c

from streamer.adapters.kafka import batches
from streamer.adapters.kafka.batches import read_batches

BROKER_TIME, TRANSACTIONAL, CONTROL = 0x08, 0x10, 0x20


def batch(records, codec=0, flags=0, producer=-1):
    """`records` are (offset, time, key, value)."""
    builder = DefaultRecordBatchBuilder(2, codec, False, producer, 0, 0, 1 << 24)
    for offset, time, key, value in records:
        builder.append(offset - records[0][0], time, key, value, [("header", b"text")] * (offset % 2))
    data = bytearray(builder.build())
    struct.pack_into(">q", data, 0, records[0][0])
    data[22] |= flags
    return signed(data)


def signed(data):
    struct.pack_into(">I", data, 17, calc_crc32c(bytes(data[21:])))
    return bytes(data)


def read(data, offset=0, aborted=()):
    return [
        record
        for values, offsets, times, _ in read_batches(data, offset, aborted)
        for record in zip(offsets.tolist(), times.tolist(), values.to_pylist(), strict=True)
    ]


def test_every_codec_with_gaps_tombstones_a_late_start_and_a_cut_end(monkeypatch):
    monkeypatch.setattr(batches, "MAX_BYTES", 50_000)
    draw = random.Random(1)

    def some_bytes():
        return draw.choice([None, *(draw.randbytes(draw.randrange(most)) for most in (2, 200, 20_000))])

    offsets = sorted(draw.sample(range(5000), 500))
    records = [(offset, draw.randrange(2**41), some_bytes(), some_bytes()) for offset in offsets]
    data = b"".join(batch(records[start : start + 10], codec=start // 10 % 5) for start in range(0, 500, 10))
    assert read(data[:-1], offsets[3]) == [(offset, time, value) for offset, time, _, value in records[3:490]]
    lots = list(read_batches(data, 0, []))
    assert len(lots) > 1
    assert [lot.next_offset for lot in lots] == [lot.offsets[-1] + 1 for lot in lots]


def test_the_brokers_time_replaces_the_producers():
    assert read(batch([(0, 5, None, b"a"), (1, 9, None, b"b")], flags=BROKER_TIME)) == [(0, 9, b"a"), (1, 9, b"b")]


def test_an_aborted_transaction_ends_at_its_own_producers_marker():
    turns = [(7, 0), (7, CONTROL), (7, 0), (8, 0), (8, CONTROL), (7, 0), (7, CONTROL), (7, 0), (7, CONTROL)]
    data = b"".join(
        batch([(offset, 0, None, b"x")], flags=TRANSACTIONAL | flags, producer=producer)
        for offset, (producer, flags) in enumerate(turns)
    )
    assert [offset for offset, *_ in read(data, aborted=[(7, 2)])] == [0, 3, 7]
    assert [lot.next_offset for lot in read_batches(data, 0, [(7, 2)])] == [9]


def test_a_wrong_checksum_names_its_batch():
    with pytest.raises(CorruptRecordException, match="offset 1 "):
        read(batch([(0, 0, None, b"a")]) + batch([(1, 0, None, b"b")]).replace(b"header", b"heater"))


def test_wrong_lengths_under_a_right_checksum_never_read_beyond_the_batch():
    draw, refused = random.Random(2), 0
    for _ in range(1000):
        data = bytearray(batch([(offset, 0, b"key", b"value") for offset in range(3)]))
        start, length = draw.randrange(61, len(data) - 10), draw.randrange(1, 11)
        data[start : start + length] = bytes(draw.choice([0xFF, 0xFE, draw.randrange(256)]) for _ in range(length))
        try:
            assert all(value in data for *_, value in read(signed(data)) if value)
        except CorruptRecordException:
            refused += 1
    assert refused > 100
