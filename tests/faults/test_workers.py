"""Several workers, and sources that change under them, on a real broker."""

import json
import time
from itertools import count

from aiokafka.admin import NewPartitions

from tests.servers.kafka import Broker
from tests.servers.processes import eventually
from tests.servers.service import Service, streamer
from tests.servers.topics import consume, create_topic, latest_summaries, produce, records_in, with_admin

ERRORS = {"model": "proportion", "value": "bad", "by": ["k"], "half_life": "never", "dispersion": 1}
TEST = {"arm": "arm", "control": "a", "model": "proportion", "value": "arm = 'b'"}
KEYS = "abcdefghijkl"


def requests(start, end, partitions=(0, 1)):
    return [
        (partition, None, json.dumps({"ts": second, "k": key, "bad": True, "arm": "ab"[number % 2]}).encode())
        for second in range(start, end)
        for number, key in enumerate(KEYS)
        for partition in partitions
    ]


def observations(worker, metric):
    return sum(each["observations"] for each in worker.items(f"streams?metric={metric}"))


def held(worker):
    return worker.series("streamer_observations_total").keys()


def test_any_worker_answers_for_all_and_series_follow_their_shards(broker, name, write_config):
    create_topic(broker.address, name, 2)
    metrics = {"m": ERRORS | {"alerts": {"high": "proportion > 1%"}}}
    sources = {name: {"time": "ts", "idle": "never"}}
    config = write_config(
        name=name, kafka={"bootstrap": broker.address}, sources=sources, metrics=metrics, experiments={"t": TEST}
    )
    start = int(time.time()) - 30
    produce(broker.address, name, [*requests(start, start + 13), (0, None, b"junk")])
    with Service(config) as one:
        eventually(lambda: observations(one, "m") == 10 * 24)
        everything = held(one)
        with Service(config) as other:
            for worker in (one, other):
                worker.wait_for_line("8 of 16 shards")
            assert held(one) and held(other)
            assert sorted([*held(one), *held(other)]) == sorted(everything)
            produce(broker.address, name, requests(start + 13, start + 23))
            for worker in (one, other):
                eventually(lambda: observations(worker, "m") == 20 * 24)  # noqa: B023
                assert len(worker.items("alerts?metric=m&state=firing")) == len(KEYS)
                assert [each["count"] for each in worker.items("rejected")] == [1]
                assert json.loads(worker.request("/api/v1/experiments/t")[1])["gate"] == "pass"
                eventually(lambda: worker.items("sources")[0]["lag_events"] == 0)  # noqa: B023
            other.stop()
        eventually(lambda: held(one) == everything)
        one.stop()


def test_a_rolling_restart_switches_every_worker_at_once(broker, name, write_config):
    create_topic(broker.address, name, 2)

    def configured(**metrics):
        sources = {name: {"time": "ts", "idle": "never"}}
        return write_config(name=name, kafka={"bootstrap": broker.address}, sources=sources, metrics=metrics)

    config = configured(same=ERRORS | {"alerts": {"high": "proportion > 1%"}}, changed=ERRORS)
    with Service(config) as first, Service(config) as old:
        old.wait_for_line("8 of 16 shards")
        produce(broker.address, name, requests(0, 13))
        eventually(lambda: observations(old, "same") == 10 * 24)
        first.stop()
        configured(same=ERRORS | {"prior": "uniform"}, changed=ERRORS | {"value": "NOT bad"}, added=ERRORS)
        with Service(config) as new:
            new.wait_for_line("8 of 16 shards")
            produce(broker.address, name, requests(13, 23))
            eventually(lambda: observations(old, "added") == 7 * 24)
            for worker in (old, new):
                assert "metrics.changed now counts something else" in worker.log
                worker.stop()
    streamer("run", config, "--drain")
    posteriors = {
        (each["metric"], each["posterior"]["alpha"], each["posterior"]["beta"])
        for each in latest_summaries(broker.address, name)
    }
    assert posteriors == {("same", 47, 1), ("changed", 0.5, 20.5), ("added", 20.5, 0.5)}
    alerts = {each["id"]: each.get("reason") for each in records_in(broker.address, f"{name}.alerts")}
    assert sorted(map(str, alerts.values())) == ["None"] * 12 + ["removed"] * 12


def test_a_partition_that_is_added_is_read_from_its_start(broker, name, write_config):
    create_topic(broker.address, name, 1)
    sources = {name: {"time": "ts", "start": "latest"}}
    config = write_config(name=name, kafka={"bootstrap": broker.address}, sources=sources, metrics={"m": ERRORS})
    with Service(config) as service:
        service.wait_until_ready()
        with_admin(broker.address, lambda admin: admin.create_partitions({name: NewPartitions(3)}))
        produce(broker.address, name, requests(0, 10, partitions=(0, 2)))
        eventually(lambda: observations(service, "m") == 10 * 24)
        service.stop()


def test_a_compacted_topic_counts_what_is_left_of_it(name, write_config, tmp_path):
    with Broker(tmp_path, settings={"log.cleaner.backoff.ms": 100}) as own:
        settings = {"cleanup_policy": "compact", "segment_ms": 100, "min_cleanable_dirty_ratio": 0.001}
        create_topic(own.address, name, delete_retention_ms=1, **settings)

        def write(keys):
            produce(own.address, name, [(0, key.encode(), json.dumps({"ts": 1, "bad": 1}).encode()) for key in keys])

        def is_compacted():
            """Only a new record makes the broker close a segment, and each has a key of its own."""
            write([f"nudge-{next(nudges)}"])
            keys = [key for key, _ in consume(own.address, name)]
            return len(keys) == len(set(keys)) and len(keys)

        # This leaves gaps in a batch, between batches, and before the first.
        for keys in ("ab", "abcdef", "x", "x", "bdx"):
            write(keys)
        nudges = count()
        left = eventually(is_compacted, every=0.3)
        config = write_config(
            name=name, kafka={"bootstrap": own.address}, sources={name: {"time": "ts"}}, metrics={"m": ERRORS}
        )
        streamer("run", config, "--drain")
        assert sum(each["observations"] for each in latest_summaries(own.address, name)) == left
        assert records_in(own.address, f"{name}.rejected") == []
