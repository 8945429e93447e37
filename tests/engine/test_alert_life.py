"""Hours, labels, expiry and the cap on streams."""

import zlib
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer.times import SECOND, parse_time
from tests.engine.rig import Rig

HIGH = {"kind": "threshold", "when": "proportion > 1%"}


def errors(alert=HIGH, **settings):
    return {
        "m": {
            "model": "proportion",
            "value": "1",
            "by": ["k"],
            "half_life": "never",
            "dispersion": 1,
            "alerts": {"a": alert},
        }
        | settings
    }


def burst(time, key="a"):
    return [{"t": time, "k": key}] * 5


def test_a_pending_alert_fires_on_time_across_a_restart_and_without_more_events():
    rig = Rig(errors(HIGH | {"for": "2m"})).send(burst(0)).pass_to(60).restart()
    assert rig.pass_to(120).summary()["hypotheses"]["a"]["state"] == "pending"
    assert rig.pass_to(500).of_type("alert", "state", "time") == [("firing", "1970-01-01T00:02:01Z")]


def test_labels_and_annotations_travel_with_the_alert():
    alert = HIGH | {"alert_labels": {"severity": "page", "tier": 1}, "annotations": {"runbook": "wiki/{{ labels.k }}"}}
    (record,) = Rig(errors(alert)).send(burst(0, "{{ labels.x }}")).drain().of_type("alert")
    assert record["alert_labels"] == {"severity": "page", "tier": "1"}
    assert record["annotations"] == {"runbook": "wiki/{{ labels.x }}"}


@pytest.mark.parametrize("batches", [1, 7])
def test_an_alert_is_on_duty_in_its_hours_only_by_the_local_clock(batches):
    # Paris moves its clocks forward on Sunday 31 March 2024.
    friday = parse_time("2024-03-29T00:00:00Z") // SECOND
    rig = Rig(errors(HIGH | {"during": "Mon-Fri 08:00-20:00 Europe/Paris"}), step="1m", grace="0s")
    for times in np.array_split(np.arange(friday, friday + 4 * 86400, 600), batches):
        rig.send([{"t": time, "k": "a"} for time in times.tolist()]).restart()
    assert rig.drain().of_type("alert", "state", "reason", "time") == [
        ("firing", None, "2024-03-29T07:01:00Z"),
        ("resolved", "expired", "2024-03-29T19:01:00Z"),
        ("firing", None, "2024-04-01T06:01:00Z"),
        ("resolved", "expired", "2024-04-01T18:01:00Z"),
    ]


def test_hours_can_run_past_midnight():
    rig = Rig(errors(HIGH | {"during": ["Thu 22:00-02:00", "sat,sun"]}), step="1h", grace="0s")
    rig.send([event for hour in range(120) for event in burst(hour * 3600)]).drain()
    times = [time[8:13] for (time,) in rig.of_type("alert", "time")]
    assert times == ["01T23", "02T03", "03T01", "05T01"]


@pytest.mark.parametrize("in_one_batch", [True, False])
def test_a_silent_stream_expires_resolves_and_can_start_afresh(in_one_batch):
    rig, events = Rig(errors(expire_after="1m"), grace="0s"), [burst(0), burst(60), burst(121), burst(500)]
    for batch in [[event for each in events for event in each]] if in_one_batch else events:
        rig.send(batch).restart()
    assert rig.drain().summary()["observations"] == 5
    assert rig.pass_to(1000).summaries() == []
    seconds = [
        (state, reason, parse_time(time) // SECOND)
        for state, reason, time in rig.of_type("alert", "state", "reason", "time")
    ]
    firings, expiries = (1, 122, 501), (121, 182, 561)
    assert seconds == [
        each
        for pair in zip(firings, expiries, strict=True)
        for each in (("firing", None, pair[0]), ("resolved", "expired", pair[1]))
    ]
    assert rig.records[-1] == {"type": "tombstone", "metric": "m", "labels": {"k": "a"}}
    assert rig.judge.latest_alerts() == []


@pytest.mark.parametrize(("half_life", "survives"), [("1h", False), ("never", True)])
def test_by_default_only_a_metric_that_forgets_expires_after_a_week(half_life, survives):
    rig = Rig(errors(half_life=half_life)).send(burst(0))
    assert len(rig.pass_to(7 * 86400).summaries()) == 1
    assert bool(rig.pass_to(7 * 86400 + 1).summaries()) == survives


def streams_by_hand(events, shards, room, silence, end):
    live, counts = {}, Counter()

    def expire(step):
        for key in [key for key, (_, seen) in live.items() if seen + silence < step]:
            del live[key], counts[key]

    for event in sorted(events, key=lambda event: (event["t"], event["k"])):
        expire(event["t"])
        key, shard = event["k"], zlib.crc32(event["k"].encode()) % shards
        if key not in live and sum(each == shard for name, (each, _) in live.items() if name[0] != "_") >= room:
            key = f"_overflow-{shard}"
        live[key] = shard, event["t"]
        counts[key] += 1
    expire(end)
    return dict(counts)


@given(seed=st.integers(0, 2**32), silence=st.sampled_from([3, 10, 1000]), batches=st.integers(1, 6))
def test_streams_are_admitted_and_expired_as_if_one_event_at_a_time(seed, silence, batches):
    random = np.random.default_rng(seed)
    events = [{"t": time, "k": f"k{random.zipf(1.3) % 30}"} for time in sorted(random.integers(60, size=200).tolist())]
    rig = Rig(errors(max_streams=6, expire_after=f"{silence}s"), shards=2)
    for batch in np.array_split(np.array(events), batches):
        rig.send(batch.tolist()).restart()
    found = {each["labels"]["k"]: each["observations"] for each in rig.pass_to(60).summaries()}
    assert found == streams_by_hand(events, 2, 3, silence, 60)
    whole = Rig(errors(max_streams=6, expire_after=f"{silence}s"), shards=2).send(events).pass_to(60)
    assert sorted(rig.of_type("alert", "id")) == sorted(whole.of_type("alert", "id"))


def test_overflow_is_reported_never_alerts_and_holds_no_memory_for_the_keys_in_it():
    rig = Rig(errors(max_streams=2), shards=1).send([*burst(0, "a"), *burst(0, "b")])
    for second in range(1, 4):
        rig.send([{"t": second * 10, "k": f"{second}-{number}"} for number in range(12_000)])
    assert [each["observations"] for each in rig.drain().summaries()] == [36_000, 5, 5]
    assert sorted(labels["k"] for (labels,) in rig.of_type("alert", "labels")) == ["a", "b"]
    assert "max_streams" in next(rig.judge.notices())
    assert len(rig.snapshots()[0].metrics["m"].keys) == 3


def test_a_change_is_described_by_its_data_whatever_the_prior():
    rig = Rig(errors("proportion > 5%", value="t % 2", prior={"alpha": 10, "beta": 9990}))
    (alert,) = rig.send([event for time in range(1, 20, 2) for event in burst(time)]).drain().of_type("alert")
    assert alert["estimate"] > 0.9


def test_equal_values_are_described_without_figures():
    rig = Rig(errors("mean > 100", model="normal", value="500"))
    (alert,) = rig.send([event for time in range(60) for event in burst(time)]).drain().of_type("alert")
    assert alert["explanation"].startswith("the mean of m is above 100 since 00:00:")


def test_data_that_a_discrete_prior_rules_out_together_get_their_cause():
    rig = Rig({"m": {"model": "proportion", "value": "t", "prior": {"values": [0, 1]}}}).send([{"t": 0}, {"t": 1}])
    assert "prior's values" in rig.drain().summary()["error"]
