"""Neither batching, partitions, order within `grace` nor restarts may change a result."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.engine.rig import Rig, approximately

GRACE = 3


def metrics(half_life):
    def alert(when):
        threshold = {"kind": "threshold", "when": when, "probability": 0.7, "for": "2s"}
        return {"half_life": half_life, "by": ["k"], "alerts": {"level": threshold}}

    return {
        "proportion": {"model": "proportion", "value": "x > 0"} | alert("proportion > 20%"),
        "trials": {"model": "proportion", "value": "n", "trials": "n + 2"} | alert("proportion < 80%"),
        "clocked": {"model": "rate", "per": "1m"} | alert("rate not between 30 and 50"),
        "exposed": {"model": "rate", "value": "n", "exposure": "abs(x) + 1"} | alert("rate > 0.1"),
        "normal": {"model": "normal", "value": "x"} | alert("mean > -3"),
        "known_sd": {"model": "normal", "value": "x", "known_sd": 2} | alert("mean < 3"),
    }


@st.composite
def histories(draw, most=120):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    size = draw(st.integers(1, most))
    times = np.cumsum(random.exponential(0.4, size) * np.where(random.random(size) < 0.05, 60, 1)) - 20
    return [
        {"t": round(time, 3), "k": "abc"[random.integers(3)], "x": random.normal(0, 3), "n": int(random.poisson(2))}
        for time in times.tolist()
    ]


def outcome(rig):
    rig.drain()
    return rig.summaries(), sorted(rig.of_type("alert"), key=lambda alert: alert["id"])


@pytest.mark.parametrize("half_life", ["never", "10s"])
@given(events=histories(), seed=st.integers(0, 2**32), partitions=st.integers(1, 3))
def test_any_batching_in_any_order_within_grace_gives_the_result_of_one_batch(half_life, events, seed, partitions):
    expected = outcome(Rig(metrics(half_life), grace=f"{GRACE}s").send(events))

    random = np.random.default_rng(seed)
    arrivals = sorted(events, key=lambda event: event["t"] + random.uniform(0, GRACE))
    bounds = sorted({0, len(events), *random.integers(len(events), size=5).tolist()})
    rig = Rig(metrics(half_life), partitions, grace=f"{GRACE}s")
    for start, end in pairwise(bounds):
        lanes = random.integers(partitions, size=end - start)
        for partition in random.permutation(partitions).tolist():
            rig.send(
                [event for event, lane in zip(arrivals[start:end], lanes, strict=True) if lane == partition], partition
            )
        if random.random() < 0.3:
            rig.restart()

    assert list(outcome(rig)) == approximately(list(expected))
    assert rig.clock.counters.late == 0


@given(events=histories(most=15))
def test_one_event_at_a_time_gives_the_result_of_one_batch(events):
    rig = Rig(metrics("never"))
    for event in events:
        rig.send([event])
    assert list(outcome(rig)) == approximately(list(outcome(Rig(metrics("never")).send(events))))


@given(events=histories())
def test_one_batch_gives_the_textbook_posteriors(events):
    found = {
        each["metric"]: each
        for each in Rig(metrics("never")).send(events).drain().summaries()
        if each["labels"]["k"] == events[0]["k"]
    }
    own = [event for event in events if event["k"] == events[0]["k"]]
    x, n, steps = (np.array([event[field] for event in own]) for field in ("x", "n", "t"))
    steps, exposure = np.floor(steps), (np.floor(events[-1]["t"]) - np.floor(own[0]["t"])) / 60

    assert {each["observations"] for each in found.values()} == {len(own)}
    assert found["proportion"]["posterior"] == {"family": "beta", "alpha": sum(x > 0) + 0.5, "beta": sum(x <= 0) + 0.5}
    assert found["trials"]["posterior"] == {"family": "beta", "alpha": sum(n) + 0.5, "beta": 2 * len(n) + 0.5}
    assert found["exposed"]["posterior"] == approximately(
        {"family": "gamma", "shape": sum(n) + 0.5, "rate": sum(abs(x) + 1)}
    )
    assert found["known_sd"]["posterior"] == approximately(
        {"family": "normal", "mean": x.mean(), "sd": 2 / len(x) ** 0.5}
    )
    clocked = {"family": "gamma", "shape": sum(steps > steps[0]) + 0.5, "rate": exposure}
    assert found["clocked"]["posterior"] == (approximately(clocked) if exposure else None)
    normal = {"mean": x.mean(), "weight": len(x), "shape": (len(x) - 1) / 2, "scale": x.var() * len(x) / 2}
    assert found["normal"]["posterior"] == (
        approximately({"family": "normal_inverse_gamma"} | normal) if len(x) > 1 else None
    )


def test_late_events_are_placed_alike_in_any_batching():
    random = np.random.default_rng(1)
    events = [{"t": time + random.uniform(-8, 0), "k": "a", "x": 1, "n": 1} for time in range(40)]
    whole, pieces = Rig(metrics("10s")).send(events), Rig(metrics("10s"))
    for start in range(0, 40, 3):
        pieces.send(events[start : start + 3])
    assert list(outcome(pieces)) == approximately(list(outcome(whole)))
    assert pieces.clock.counters.late == whole.clock.counters.late > 0
