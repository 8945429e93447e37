"""Event time: grace, lateness, idle partitions, forgetting and gaps."""

import pytest

from streamer.config import Source
from streamer.engine.fold.silence import Silence
from streamer.engine.log import Doubt
from streamer.times import SECOND
from tests.engine.rig import NOW, Rig

RATE = {"m": {"model": "rate", "per": "1s"}}
DROUGHT = {"half_life": "20s", "dispersion": 1, "alerts": {"low": {"kind": "threshold", "when": "rate < 5"}}}


def at(*times):
    return [{"t": time} for time in times]


def steady(start, end):
    return at(*(time for time in range(start, end) for _ in range(10)))


def test_a_step_closes_when_every_partition_is_past_it_by_grace():
    rig = Rig(RATE, partitions=2).send(at(0, 1, 50), 0)
    assert rig.summaries() == []
    assert rig.send(at(0, 2.9), 1).summaries() == []
    assert rig.send(at(3), 1).summary()["observations"] == 2
    assert rig.summary()["time"] == "1970-01-01T00:00:01Z"


def test_a_late_event_counts_in_the_next_open_step():
    rig = Rig({"m": RATE["m"] | {"half_life": "1s"}}).send(at(0, 10, 1)).drain()
    # Step 0 starts the clock, step 10 has full weight, and the straggler lands in step 8.
    assert rig.summary()["posterior"]["shape"] == 0.5 + 1 + 0.25
    assert (rig.summary()["observations"], rig.clock.counters.late) == (3, 1)


def test_an_event_for_a_step_that_closed_while_its_partition_was_idle_is_late_but_counted():
    rig = Rig(RATE, partitions=2).send(at(0, 100), 0).pass_to(98).send(at(5), 1).drain()
    assert (rig.summary()["observations"], rig.clock.counters.late) == (3, 1)


def test_forgetting_halves_the_statistics_and_leaves_the_prior():
    rig = Rig({"m": {"model": "proportion", "value": "t < 1", "half_life": "1m", "prior": "uniform"}})
    rig.send(at(*[0] * 8, *[60] * 8)).pass_to(121)
    assert rig.summary()["posterior"] == {"family": "beta", "alpha": pytest.approx(1 + 2), "beta": pytest.approx(1 + 4)}
    assert rig.summary()["observations"] == 16


def test_exposure_grows_in_silence_and_a_century_of_it_is_no_work():
    rig = Rig({"m": RATE["m"] | DROUGHT | {"half_life": "never"}}).send(at(-2e9, -2e9 + 1, 1e9)).drain()
    assert rig.summary()["posterior"] == {"family": "gamma", "shape": 2.5, "rate": 3e9}
    assert rig.of_type("alert", "state") == [("firing",)]


def test_the_watermark_is_never_ahead_of_the_wall_clock():
    now = NOW // SECOND
    rig = Rig(RATE).send(at(now - 10, now + 1800, now - 1))
    assert rig.clock.time == NOW - 2 * SECOND
    assert rig.clock.counters.late == 0


def test_events_lost_to_retention_are_reported_and_are_no_drop_in_traffic():
    rig = Rig({"m": RATE["m"] | DROUGHT}).send(steady(0, 60))
    rig.append(rig.fold.jump(rig.head(), 6000)).send(steady(600, 660)).drain()
    assert rig.of_type("rejected", "position", "count") == [("s/0/600-5999", 5400)]
    assert rig.of_type("alert") == []
    assert rig.summary()["estimate"] == pytest.approx(10, rel=0.01)
    assert rig.summary()["observations"] == 1200


def test_the_same_gap_without_a_loss_is_a_drought():
    rig = Rig({"m": RATE["m"] | DROUGHT}).send(steady(0, 60)).send(steady(600, 660)).drain()
    assert rig.of_type("alert", "state") == [("firing",), ("resolved",)]


def test_an_outage_is_no_drought_and_does_not_reach_back_into_closed_steps():
    rig = Rig({"m": RATE["m"] | DROUGHT | {"half_life": "never"}}).send(steady(0, 60))
    rig.append(Doubt("s", 0, 605)).restart().send(steady(600, 660)).drain()
    assert rig.of_type("alert") == []
    # Steps 1 to 56 had closed, and steps 605 to 659 come after it.
    assert rig.summary()["posterior"] == {"family": "gamma", "shape": 1110.5, "rate": 111}


def test_events_that_senders_kept_through_an_outage_are_weighed_after_all():
    rig = Rig({"m": RATE["m"] | {"half_life": "never", "dispersion": 1, "alerts": {"high": "rate > 20"}}})
    rig.send(steady(0, 60)).append(Doubt("s", 59, 85, disproved_by=(65, 75))).send(
        sorted(steady(60, 80) * 9, key=str)
    ).drain()
    assert rig.of_type("alert", "state") == [("firing",)]
    assert rig.summary()["posterior"] == {"family": "gamma", "shape": 590 + 1800.5, "rate": 79}


def test_exposure_begins_where_every_partition_still_has_data():
    rig = Rig(RATE, partitions=2)
    rig.append(rig.fold.jump(rig.head(1), 500)).send(steady(0, 100), 0).send(steady(50, 100), 1).drain()
    assert rig.summary()["posterior"] == {"family": "gamma", "shape": 49 * 20 + 0.5, "rate": 49}
    assert rig.summary()["observations"] == 1500


def test_after_idle_event_time_runs_on_from_the_last_event_and_does_not_leap_to_now():
    clock, silence = Rig(RATE).send(at(100)).clock, Silence(Source())
    vouched = [silence.extend(2 * SECOND, clock, NOW) for _ in range(4)]
    assert vouched == [None, None, 106 * SECOND, 108 * SECOND]
    assert silence.extend(2 * SECOND, clock, now=109 * SECOND) == 109 * SECOND
    silence.end()
    assert silence.extend(2 * SECOND, clock, NOW) is None


def test_idle_never_vouches_for_nothing():
    assert Silence(Source(idle="never")).extend(1000 * SECOND, Rig(RATE).send(at(100)).clock, NOW) is None
