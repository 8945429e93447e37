"""The guarantees under seeded faults, and proof that the simulation can tell when they are broken."""

from collections import Counter

import pytest

from streamer.adapters.worker import Worker
from streamer.engine.clock import SourceClock
from streamer.engine.paging import Pager
from tests.faults.simulation import WORKLOADS, check, fault_free, simulate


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
    first, second = (simulate(7).kafka.topics["sim.deltas"][0].records for _ in range(2))
    assert first == second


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
