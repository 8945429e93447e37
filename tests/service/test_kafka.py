"""The service on a real broker."""

import asyncio
import json
import signal
import time

import pytest
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin import RecordsToDelete

from benchmarks.traffic import Traffic
from streamer.times import SECOND, parse_time
from tests.servers.kafka import Broker
from tests.servers.processes import eventually
from tests.servers.service import Service, replay_json, streamer
from tests.servers.topics import consume, create_topic, latest_summaries, produce, records_in, with_admin

ERRORS = {"model": "proportion", "value": "status >= 500", "by": ["service", "region"]}
ALERTING = ERRORS | {
    "half_life": "never",
    "dispersion": 1,
    "alerts": {"high": {"kind": "threshold", "when": "proportion > 0.3%", "probability": 0.9}},
}
COUNT = {"model": "rate", "value": "n", "exposure": 1}


@pytest.fixture
def configure(broker, name, write_config):
    def make(metric, partitions=4, address=broker.address, source=(), **settings):
        if partitions:
            create_topic(address, name, partitions)
        sources = {name: {"time": "ts"} | dict(source)}
        return write_config(name=name, kafka={"bootstrap": address}, sources=sources, metrics={"m": metric}, **settings)

    return make


def numbered(numbers, partition=0):
    return [(partition, None, json.dumps({"ts": number, "n": number}).encode()) for number in numbers]


def drained_total(config, address, name):
    streamer("run", config, "--drain")
    (summary,) = latest_summaries(address, name)
    return summary["observations"], summary["posterior"]["shape"] - 0.5


def test_killed_twice_in_a_million_events_it_ends_exact_with_the_alerts_of_a_replay(configure, broker, name, tmp_path):
    config, traffic = configure(ALERTING), Traffic(seed=1, services=20, per_second=2000, bad_every=5000)
    records = list(traffic.requests(1_000_000, 4))
    produce(broker.address, name, records)

    for enough in (50_000, 350_000):
        with Service(config) as service:
            read = eventually(lambda: (count := service.events_read()) >= enough and count, every=0.005)  # noqa: B023
            service.kill()
        assert read < len(records)
    streamer("run", config, "--drain")

    traffic.check(latest_summaries(broker.address, name))
    rejected = {each["position"]: each["count"] for each in records_in(broker.address, f"{name}.rejected")}
    assert sum(rejected.values()) == traffic.bad
    (path := tmp_path / "all.jsonl").write_bytes(b"\n".join(value for _, _, value in records))
    expected = {each["id"] for each in replay_json(config, path) if each["type"] == "alert"}
    assert {each["id"] for each in records_in(broker.address, f"{name}.alerts")} == expected != set()


def test_two_workers_share_the_streams_and_a_frozen_one_that_wakes_counts_nothing_twice(configure, broker, name):
    config, traffic = configure(ERRORS, source={"idle": "200ms"}), Traffic(services=10, per_second=1000)
    records = list(traffic.requests(30_000, 4))
    with Service(config) as one, Service(config) as other:
        for worker in (one, other):
            worker.wait_for_line("8 of 16 shards")
        produce(broker.address, name, records[:10_000])
        for worker in (one, other):
            eventually(lambda: sum(each["observations"] for each in worker.items("streams")) == 10_000)  # noqa: B023
        held = [worker.series("streamer_observations_total") for worker in (one, other)]
        assert min(map(len, held)) > 0
        assert sum(map(len, held)) == 50
        assert "live workers" in streamer("run", config, "--drain", status=1).stderr

        one.process.send_signal(signal.SIGSTOP)
        produce(broker.address, name, records[10_000:20_000])
        eventually(lambda: other.events_read() == 20_000)
        produce(broker.address, name, records[20_000:])
        one.process.send_signal(signal.SIGCONT)
        eventually(lambda: one.events_read() == 30_000)
        one.stop()
        other.stop()
    streamer("run", config, "--drain")
    traffic.check(latest_summaries(broker.address, name))


def test_a_frozen_broker_that_cuts_the_producers_off_too_is_no_drop_in_traffic(configure, broker, name):
    def send_for(seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            produce(broker.address, name, [(0, None, b"{}")] * 500)

    metric = {"model": "rate", "half_life": "1s", "dispersion": 1, "alerts": {"low": "rate < 20"}}
    with Service(configure(metric, partitions=1, source={"time": None})) as service:
        service.wait_until_ready()
        send_for(5)
        with broker.frozen():
            time.sleep(8)
        send_for(5)
        assert time.time() - parse_time(service.items("sources")[0]["watermark"]) / SECOND < 5
        assert service.items("alerts") == []


def test_a_dead_broker_gets_one_line_and_is_no_drop_in_traffic(name, write_config, tmp_path):
    own = Broker(tmp_path)
    metric = {
        "model": "rate",
        "half_life": "2s",
        "dispersion": 1,
        "alerts": {"low": {"kind": "threshold", "when": "rate < 20"}},
    }
    config = write_config(
        name=name, kafka={"bootstrap": own.address}, sources={name: {"time": "ts", "idle": "4s"}}, metrics={"m": metric}
    )
    with Service(config) as service:
        service.wait_for_line(f"cannot reach Kafka at {own.address}; retrying")
        assert (service.request("/readyz")[0], service.request("/healthz")[0]) == (503, 200)
        with own:
            service.wait_for_line(f"the topic {name} does not exist")
            assert service.log.count("cannot reach") == 1
            create_topic(own.address, name)
            produce(own.address, name, numbered(number // 100 for number in range(3000)))
            eventually(lambda: service.events_read() == 3000)
        eventually(lambda: service.request("/readyz")[0] == 503)
        time.sleep(6)
        with own:
            service.wait_until_ready()
            assert service.items("alerts") == []
            # Once the broker is back and says that nothing comes, the silence is real.
            assert eventually(lambda: service.items("alerts"))[0]["state"] == "firing"
            service.stop()


@pytest.mark.parametrize("codec", [None, "gzip", "snappy", "lz4", "zstd"])
def test_every_codec_and_tombstones(configure, broker, name, codec):
    config = configure(COUNT, partitions=1)
    produce(broker.address, name, [(0, b"k", None), *numbered(range(100)), (0, b"k", None)], codec, batch_bytes=500)
    assert drained_total(config, broker.address, name) == (100, 4950)
    assert records_in(broker.address, f"{name}.rejected") == []


def test_aborted_transactions_do_not_count_and_the_record_time_is_the_default(configure, broker, name):
    config = configure(COUNT, partitions=1, source={"time": None})

    async def write():
        async with AIOKafkaProducer(bootstrap_servers=broker.address, transactional_id=name) as producer:
            for number in (1, 10, 100, 1000):
                await producer.begin_transaction()
                await producer.send_and_wait(name, b'{"n": %d}' % number, timestamp_ms=1_700_000_000_000 + number)
                await (producer.commit_transaction() if number in (1, 100) else producer.abort_transaction())

    asyncio.run(write())
    assert drained_total(config, broker.address, name) == (2, 101)
    assert latest_summaries(broker.address, name)[0]["time"] == "2023-11-14T22:13:21Z"


def test_a_partition_that_gets_only_junk_holds_nothing_back(configure, broker, name):
    config = configure(COUNT, partitions=2, source={"idle": "2s"})
    produce(broker.address, name, numbered(range(100)))
    with Service(config) as service:
        eventually(lambda: produce(broker.address, name, [(1, None, b"ping")]) or service.items("streams"), 30)


def test_a_drain_in_the_middle_of_a_step_counts_it_and_raises_no_drought(configure, broker, name):
    metric = {
        "model": "rate",
        "per": "1d",
        "half_life": "1d",
        "dispersion": 1,
        "alerts": {"low": {"when": "rate < 80", "false_alarm_every": "1y"}},
    }
    config, today = configure(metric, partitions=1, source={"step": "1d"}), time.time() // 86_400 * 86_400
    produce(broker.address, name, numbered([today - 864 * number for number in range(1000, -1, -1)]))
    assert drained_total(config, broker.address, name)[0] == 1001
    assert records_in(broker.address, f"{name}.alerts") == []


def test_start_latest_is_decided_once(configure, broker, name):
    config = configure(COUNT, partitions=2, source={"start": "latest"})
    produce(broker.address, name, numbered([1, 2]))
    streamer("run", config, "--drain")
    produce(broker.address, name, numbered([10]) + numbered([20], 1))
    assert drained_total(config, broker.address, name) == (2, 30)


def test_events_deleted_before_they_were_read_are_reported_as_lost(configure, broker, name):
    config = configure(COUNT, partitions=1)
    produce(broker.address, name, numbered([1, 2]))
    streamer("run", config, "--drain")
    produce(broker.address, name, numbered([10, 20, 40, 80]))
    with_admin(broker.address, lambda admin: admin.delete_records({TopicPartition(name, 0): RecordsToDelete(5)}))
    assert drained_total(config, broker.address, name) == (3, 83)
    (lost,) = records_in(broker.address, f"{name}.rejected")
    assert (lost["position"], lost["count"]) == (f"{name}/0/2-4", 3)


def test_the_log_is_trimmed_offsets_are_committed_and_lost_state_is_never_silent(configure, broker, name):
    config = configure(COUNT, partitions=1, shards=1)
    for number in range(1, 5):
        produce(broker.address, name, numbered([number]))
        assert drained_total(config, broker.address, name) == (number, sum(range(number + 1)))
    assert len(consume(broker.address, f"{name}.snapshots")) == 2
    assert len(consume(broker.address, f"{name}.deltas")) < 8
    assert (
        with_admin(broker.address, lambda admin: admin.list_consumer_group_offsets(name))[
            TopicPartition(name, 0)
        ].offset
        == 4
    )

    everything = {TopicPartition(f"{name}.snapshots", 0): RecordsToDelete(-1)}
    with_admin(broker.address, lambda admin: admin.delete_records(everything))
    assert "cannot be rebuilt" in streamer("run", config, "--drain", status=1).stderr


def test_summaries_are_published_while_running_and_an_expired_stream_leaves_a_tombstone(configure, broker, name):
    config = configure(COUNT | {"expire_after": "4s"}, source={"idle": "200ms", "grace": "0s"}, summary_every="200ms")
    produce(broker.address, name, numbered([7]))
    with Service(config) as service:
        service.wait_until_ready()
        eventually(
            lambda: [value is None for _, value in consume(broker.address, f"{name}.summaries")] == [False, True]
        )
        service.stop()
    assert latest_summaries(broker.address, name) == []


def test_a_drain_names_a_missing_topic_and_does_not_create_it(configure, broker, name):
    assert f"no such topic: {name}" in streamer("run", configure(COUNT, partitions=0), "--drain", status=1).stderr
    assert name not in with_admin(broker.address, lambda admin: admin.list_topics())
