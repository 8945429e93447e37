"""What any version has stored opens whole."""

import json
import shutil
import sqlite3
from contextlib import closing

import msgspec
import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from streamer.engine import codec
from tests.formats.make import ENVIRONMENT, HERE, STATE_PARTITIONS, STORED_UP_TO, TOPIC, config_in, events
from tests.servers.processes import eventually
from tests.servers.service import Service, streamer
from tests.servers.topics import create_topic, produce, with_admin

FORMATS = range(1, codec.FORMAT + 1)


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)


def state_file(directory, version=codec.FORMAT):
    (directory / ".streamer").mkdir()
    return shutil.copy(HERE / str(version) / "state.sqlite", directory / ".streamer")


def check_it_carries_on(service, send):
    assert eventually(service.events_read) == 4000
    assert sorted((each["alert"], each["state"]) for each in eventually(lambda: service.items("alerts"))) == [
        ("better", "firing"),
        ("better", "firing"),
        ("high", "firing"),
        ("spike", "firing"),
        ("winner", "firing"),
        ("winner", "firing"),
    ]
    eventually(lambda: json.loads(service.request("/api/v1/status")[1])["undelivered_alerts"] == 6, 20)
    # With two seconds of grace, this closes the first hundred.
    send(list(events(STORED_UP_TO, 103)))
    eventually(lambda: service.events_read() == 10_300)
    streams = {(each["metric"], *each["labels"].values()): each for each in service.items("streams")}
    assert streams["errors", "cart"]["posterior"] == {"family": "beta", "alpha": 1250.5, "beta": 3750.5}
    assert streams["errors", "cart"]["hypotheses"]["spike"]["state"] == "inactive"
    assert streams["latency",]["estimate"] == pytest.approx(sum(10 + each % 7 for each in range(10_000)) / 10_000)
    assert streams["traffic",]["estimate"] == pytest.approx(100, rel=0.01)
    assert streams["spread",]["observations"] == 10_000
    subjects = {each["experiment"]: each["arms"]["b"]["observations"] for each in service.items("experiments")}
    assert subjects == {"by_event": 5000, "by_user": 4750}
    service.stop()


@pytest.mark.parametrize("version", FORMATS)
def test_a_sqlite_file(version, tmp_path):
    state_file(tmp_path, version)
    with Service(config_in(tmp_path)) as service:
        check_it_carries_on(service, lambda lines: service.request(f"/api/v1/events/{TOPIC}", b"\n".join(lines)))


@pytest.mark.parametrize("version", FORMATS)
def test_a_log_and_snapshots_on_kafka(version, broker, tmp_path):
    address = broker.address
    for topic, size in ((TOPIC, 1), ("fixture.deltas", 1), ("fixture.snapshots", 2)):
        create_topic(address, topic, size)
    stored = msgspec.msgpack.decode((HERE / str(version) / "topics.msgpack").read_bytes())
    for (topic, number), records in zip(STATE_PARTITIONS, stored, strict=True):
        trimmed = [b""] * records[0][0]
        produce(address, topic, [(number, None, value) for value in [*trimmed, *(value for _, value in records)]])
        before = {TopicPartition(topic, number): RecordsToDelete(len(trimmed))}
        with_admin(address, lambda admin: admin.delete_records(before))  # noqa: B023
    # Reading these again would count nothing.
    produce(address, TOPIC, [(0, None, b"gone")] * (STORED_UP_TO * 100))
    with Service(config_in(tmp_path, address)) as service:
        check_it_carries_on(service, lambda lines: produce(address, TOPIC, [(0, None, line) for line in lines]))
    with_admin(address, lambda admin: admin.delete_topics([TOPIC, "fixture.deltas", "fixture.snapshots"]))


def spoil(directory, statement):
    with closing(sqlite3.connect(state_file(directory))) as database, database:
        database.execute(statement)
    return config_in(directory)


def test_a_damaged_snapshot_gives_way_to_the_one_before_and_says_so(tmp_path):
    newest = "offset = (SELECT max(offset) FROM snapshots)"
    with Service(spoil(tmp_path, f"UPDATE snapshots SET snapshot = substr(snapshot, 1, 99) WHERE {newest}")) as service:
        check_it_carries_on(service, lambda lines: service.request(f"/api/v1/events/{TOPIC}", b"\n".join(lines)))
        assert "shard 1: passing over a damaged" in service.log


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("UPDATE snapshots SET snapshot = substr(snapshot, 1, 99)", "cannot be rebuilt"),
        ("DELETE FROM log", "cannot be rebuilt"),
        ("UPDATE log SET entry = substr(entry, 1, 9)", "is damaged"),
        ("PRAGMA user_version = 999", "upgrade it"),
    ],
)
def test_state_that_cannot_be_used_stops_it_with_the_cause(tmp_path, statement, words):
    assert words in streamer("run", spoil(tmp_path, statement), "--drain", status=1, cwd=tmp_path).stderr
