"""What the page remembers, and in how much room."""

import tracemalloc

import numpy as np
import pytest

from streamer.adapters.http.page.history import Budget, History
from streamer.times import SECOND
from tests.engine.rig import Rig, make_config

SHARE = {"model": "proportion", "value": "bad", "by": ["k"], "half_life": "never"}
ALERTS = {"alerts": {"high": {"kind": "threshold", "when": "proportion > 50%"}}, "dispersion": 1}
START = 1_000_000_000


def crowd(size, **settings):
    return Rig({"m": SHARE | settings}).send([{"t": START, "k": key, "bad": False} for key in range(size)])


def play(rig, history, seconds):
    for second in seconds:
        history.sample(rig.pass_to(START + second).judge)


def past(rig, history, key):
    (view,) = rig.judge.views()
    (series,) = history.series(view, [view.keys.index(key)])
    return series.times // SECOND - START, series.statistics


def test_it_keeps_to_its_budget_and_span_and_thins_the_oldest_most():
    rig, history = crowd(2000).pass_to(START + 1), History(Budget(1_000_000, 10, 200 * SECOND))
    tracemalloc.start()
    play(rig, history, range(2, 300))
    times, _ = past(rig, history, "7")
    before = tracemalloc.get_traced_memory()[0]
    del history
    held = before - tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()

    assert 900_000 < held <= 1_000_000
    assert 99 <= times[0] < 130
    assert np.diff(times)[:5].mean() > 2 * np.diff(times)[-5:].mean()


def test_with_no_room_for_all_it_keeps_streams_that_alert_or_were_opened():
    rig, history = crowd(2000, **ALERTS), History(Budget(100_000, 10, 200 * SECOND))
    play(rig.send([{"t": START, "k": 5, "bad": True}] * 100), history, [1])
    (view,) = rig.judge.views()
    history.follow(view, view.keys.index("6"))
    play(rig, history, range(2, 6))

    assert [past(rig, history, key)[0].tolist() for key in "567"] == [[1, 2, 3, 4, 5], [2, 3, 4, 5], [5]]


def test_a_stream_keeps_its_own_past_when_streams_come_and_change_places():
    rig, history = Rig({"m": SHARE}), History(Budget(10**6, 10, None))
    for second in range(6):
        rig.send([{"t": START + second, "k": key, "bad": key == 3} for key in range(second + 3)])
        play(rig.restart(), history, [second + 1])

    times, statistics = past(rig, history, "3")
    assert (times.tolist(), statistics.count.tolist()) == ([2, 3, 4, 5, 6], [1, 2, 3, 4, 5])


@pytest.mark.parametrize(("change", "points"), [({"interval_level": 0.9}, 4), ({"value": "NOT bad"}, 1)])
def test_the_past_is_dropped_only_when_the_metric_counts_something_else(change, points):
    rig, history = crowd(1), History(Budget(10**6, 10, None))
    play(rig, history, [1, 2, 3])
    rig.restart(make_config({"m": SHARE | change})).send([{"t": START + 3, "k": 0, "bad": False}])
    play(rig, history, [4])
    assert len(past(rig, history, "0")[0]) == points


def test_it_remembers_a_fixed_number_of_the_alerts_that_the_judge_has_replaced():
    rig, history = crowd(1, **ALERTS), History(Budget(10**6, 2, None))
    for second in range(5):
        rig.send([{"t": START + second, "k": 0, "bad": second % 2 == 0}] * (30 * 3**second)).pass_to(START + second + 1)
        history.watch_alerts(rig.judge.latest_alerts())

    assert len(rig.of_type("alert")) == 5
    assert history.alerts(rig.judge.latest_alerts()) == rig.of_type("alert")[-3:]
