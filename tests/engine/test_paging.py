"""Which alerts are delivered while a backlog is read."""

from streamer.engine.clock import SourceClock
from streamer.engine.judge.paging import Pager
from streamer.engine.log import Progress
from streamer.times import HOUR, MINUTE, SECOND, format_time

NOW = 1000 * HOUR


def alert(state, age, key="a"):
    return {
        "id": f"{key} {state} {age}",
        "metric": "m",
        "alert": "x",
        "labels": {"k": key},
        "state": state,
        "time": format_time(NOW - age),
    }


def clocks(time, is_behind=False):
    return {
        "s": SourceClock(SECOND, {"s": 1}, partitions={"s/0": Progress(is_behind=is_behind)}, open_step=time // SECOND)
    }


def pager_with(*alerts):
    pager = Pager(["r"], {"m": "s"})
    pager.offer(alerts, NOW)
    return pager


def test_a_fresh_firing_and_its_resolution_go_out_at_once():
    alerts = [alert("firing", 9 * MINUTE), alert("resolved", 8 * MINUTE)]
    pager = pager_with(*alerts)
    assert (list(pager.queues["r"].values()), pager.standing) == (alerts, {})


def test_an_incident_that_began_long_ago_and_has_ended_pages_nobody():
    pager = pager_with(alert("firing", HOUR), alert("resolved", MINUTE))
    pager.release("s")
    assert pager.queues["r"] == {}


def test_the_late_resolution_of_a_delivered_firing_goes_out():
    assert len(pager_with(alert("resolved", HOUR)).queues["r"]) == 1


def test_an_old_firing_waits_out_a_backlog_and_racing_history_and_survives_a_restart():
    pager = Pager(["r"], {"m": "s"})
    (saved,) = pager_with(alert("firing", 9 * HOUR)).save(4).values()
    pager.restore(saved)
    for second in range(10):
        pager.watch(clocks(NOW - 9 * HOUR, is_behind=True), NOW + second * SECOND)
    for second in range(10, 20):
        pager.watch(clocks(NOW - 9 * HOUR + second * MINUTE), NOW + second * SECOND)
    assert pager.queues["r"] == {}
    for second in range(20, 25):
        pager.watch(clocks(NOW - HOUR + second * SECOND), NOW + second * SECOND)
    assert list(pager.queues["r"].values()) == list(pager.standing.values()) == [alert("firing", 9 * HOUR)]


def test_a_firing_that_was_held_in_a_snapshot_may_have_gone_out_so_its_resolution_does():
    pager = Pager(["r"], {"m": "s"})
    pager.restore(*pager_with(alert("firing", HOUR)).save(4).values())
    pager.offer([alert("resolved", MINUTE)], NOW)
    assert list(pager.queues["r"].values()) == [alert("resolved", MINUTE)]


def test_alerts_leave_with_their_shard():
    pager = pager_with(*(alert("firing", age, key) for key in "abcdefgh" for age in (MINUTE, HOUR)))
    before = pager.save(4)
    pager.keep([1], 4)
    assert len(before) > 1
    assert pager.save(4) == {1: before[1]}
