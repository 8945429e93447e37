"""The guarantees under seeded faults, and proof that the simulation can tell when they are broken."""

import asyncio
import json
from collections import Counter

import pytest

from streamer.adapters.kafka.session import Session
from streamer.adapters.service.worker import Worker
from streamer.config import validate_config
from streamer.engine.clock import SourceClock
from streamer.engine.judge.paging import Pager
from tests.faults.simulation import WORKLOADS, Process, World, check, fault_free, simulate
from tests.faults.virtual_time import EPOCH


def test_two_hundred_seeds_equal_the_fault_free_run():
    faults = sum(map(check, range(200)), Counter())
    assert len(faults) == 11
    assert min(faults.values()) >= 20


def test_the_workload_has_every_kind_of_alert():
    kinds = {
        (alert["alert"], alert.get("reason", "firing"))
        for seed in range(WORKLOADS)
        for alert in fault_free(seed)[0].values()
    }
    assert kinds >= {("spike", "firing"), ("spike", "recovered"), ("high", "removed"), ("low", "firing")}
    assert "winner" in {name for name, _ in kinds}


def test_a_seed_always_gives_the_same_run():
    first, second = (simulate(World(7)).kafka.topics["sim.deltas"][0].records for _ in range(2))
    assert first == second


class Outage(World):
    """For thirty seconds the producers send nothing, and keep nothing."""

    config = validate_config(
        {
            "name": "sim",
            "kafka": {"bootstrap": "127.0.0.1:9"},
            "notify": [{"webhook": "http://127.0.0.1:9"}],
            "sources": {"events": {"time": "ts"}},
            "metrics": {"m": {"model": "rate", "half_life": "10s", "dispersion": 1, "alerts": {"low": "rate < 20"}}},
        },
        {},
    )

    def __init__(self, is_the_brokers):
        super().__init__(0, has_faults=False)
        self._is_the_brokers = is_the_brokers

    async def play(self):
        self.kafka.create("events", 1)
        process = Process(self, Session.serve)
        for second in range(75):
            self.kafka.is_down = self._is_the_brokers and 20 <= second < 50
            if not 20 <= second < 50:
                events = (json.dumps({"ts": EPOCH + second + each / 100}).encode() for each in range(100))
                self.kafka.topics["events"][0].append([(None, event) for event in events])
            await asyncio.sleep(1)
        process.stop.set()
        await process.task


@pytest.mark.parametrize(("is_the_brokers", "states"), [(True, []), (False, ["firing", "resolved"])])
def test_a_silence_is_a_drought_unless_the_brokers_were_down(is_the_brokers, states):
    assert [alert["state"] for _, alert in simulate(Outage(is_the_brokers)).published("alerts")] == states


def some_seed_fails(words):
    for seed in range(200):
        try:
            check(seed)
        except (AssertionError, TimeoutError) as failure:
            if words in str(failure):
                return True
    return False


@pytest.fixture
def sabotage(monkeypatch):
    for seed in range(WORKLOADS):
        fault_free(seed)
    return monkeypatch.setattr


def test_it_fails_without_the_parent_rule(sabotage):
    sabotage(SourceClock, "accepts", lambda *_: True)
    assert some_seed_fails("counted twice")


def test_it_fails_if_a_snapshot_is_written_before_its_alerts_are_acknowledged(sabotage):
    publish = Worker._publish

    async def snapshot_first(worker):
        if worker.judge.is_restored and any(record["type"] == "alert" for record in worker._outbox):
            await worker._save_snapshots()
        await publish(worker)

    sabotage(Worker, "_publish", snapshot_first)
    assert some_seed_fails("an alert was lost")


def test_it_fails_if_snapshots_forget_what_is_undelivered(sabotage):
    sabotage(Pager, "save", lambda *_: {})
    assert some_seed_fails("not delivered")
