"""The service on three real brokers."""

import json
import time

import pytest
from aiokafka.admin import NewTopic

from tests.faults import chaos
from tests.faults.live import LiveProducer
from tests.servers.kafka import Cluster
from tests.servers.processes import eventually
from tests.servers.service import Service
from tests.servers.topics import with_admin


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


def test_a_replica_that_hangs_is_no_drop_in_traffic(cluster, name, write_config):
    """The leader goes on answering, but shows nothing new until the replica is back or is given up."""
    # With its own topics on the leader alone, nothing stops the worker from letting time run on.
    own = [f"{name}.{role}" for role in ("deltas", "snapshots", "summaries", "alerts", "rejected")]
    topics = [NewTopic(name, -1, -1, {0: [1, 2, 3]}), *(NewTopic(each, -1, -1, {0: [1]}) for each in own)]
    with_admin(cluster.address, lambda admin: admin.create_topics(topics))
    metric = {"model": "rate", "half_life": "1s", "dispersion": 1, "alerts": {"low": "rate < 20"}}
    sources = {name: {"time": "ts", "idle": "3s", "grace": "0s"}}
    config = write_config(
        name=name, kafka={"bootstrap": cluster.address}, shards=1, sources=sources, metrics={"m": metric}
    )

    def events_of(second):
        return [(number / 100, json.dumps({"ts": second + number / 100})) for number in range(100)]

    with Service(config) as service:
        service.wait_until_ready()
        producer = LiveProducer(cluster.address, name, 1, events_of)
        producer.start()
        eventually(lambda: service.events_read() > 300)
        with cluster.brokers[1].frozen():
            time.sleep(7)
        sent = producer.sent
        eventually(lambda: service.events_read() > sent + 200)
        assert service.wait_until_ready().items("alerts") == []
        assert service.items("sources")[0]["late_events"] == 0
        producer.finish()


def test_one_fault_of_each_kind_loses_nothing(cluster, tmp_path):
    events, alerts, _ = chaos.run(cluster, tmp_path, 300_000, len(chaos.KINDS))
    assert events >= 300_000
    assert alerts > 60
