"""Experiments through the fold and the judge."""

import hashlib
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer.engine import codec
from streamer.engine.judge.experiments.index import Index
from streamer.engine.judge.experiments.records import gate
from streamer.engine.log import Entry
from streamer.errors import UsageError
from streamer.times import SECOND
from tests.engine.rig import Rig, approximately, make_config

EVENTS = {"arm": "arm", "control": "a", "model": "proportion", "value": "ok"}
WITHIN = 10
USERS = {
    "unit": "user",
    "assigned": "kind = 'view'",
    "arm": "arm",
    "control": "a",
    "model": "proportion",
    "outcome": "kind = 'buy'",
    "within": f"{WITHIN}s",
    "prior": "uniform",
    "guardrails": {"revenue": {"model": "normal", "known_sd": 1, "outcome": "kind = 'buy'", "value": "total"}},
}


def rig_for(experiment, **settings):
    return Rig({}, experiments={"x": experiment}, **settings)


def view(time, user, arm):
    return {"t": time, "kind": "view", "user": user, "arm": arm}


def buy(time, user, total=1):
    return {"t": time, "kind": "buy", "user": user, "total": total}


def traffic(seconds, rates, size=200, start=0, **more):
    return [
        {"t": time, "arm": arm, "ok": number < rate * size} | more
        for time in range(start, start + seconds)
        for arm, rate in rates.items()
        for number in range(size)
    ]


def joined_by_hand(events):
    first, arms_seen, revenue, counts = {}, {}, Counter(), Counter()
    for event in sorted((each for each in events if each["kind"] == "view"), key=lambda each: (each["t"], each["arm"])):
        first.setdefault(event["user"], event)
        arms_seen.setdefault(event["user"], set()).add(event["arm"])
    for event in (each for each in events if each["kind"] == "buy"):
        assignment = first.get(event["user"])
        if not assignment or event["t"] < assignment["t"]:
            counts["outcomes_without_assignment"] += 1
        elif event["t"] > assignment["t"] + WITHIN:
            counts["outcomes_outside_window"] += 1
        else:
            revenue[event["user"]] += event["total"]
    counts += {f"{name}/revenue": count for name, count in counts.items()}
    counts["in_two_arms"] = sum(len(each) > 1 for each in arms_seen.values())
    return {arm: [revenue[user] for user in first if first[user]["arm"] == arm] for arm in "ab"}, counts


@given(seed=st.integers(0, 2**32), batches=st.integers(1, 8))
def test_subjects_are_joined_across_partitions_in_any_order_within_grace_and_through_restarts(seed, batches):
    random = np.random.default_rng(seed)

    def moments(size):
        return zip((random.integers(240, size=size) / 4).tolist(), random.integers(80, size=size).tolist(), strict=True)

    events = [view(time, user, "ab"[(user + (random.random() < 0.1)) % 2]) for time, user in moments(150)]
    events += [buy(time, user, int(random.integers(1, 9))) for time, user in moments(150)]
    rig = rig_for(USERS | {"dispersion": 1}, partitions=3)
    arrivals = np.array(sorted(events, key=lambda event: event["t"] + random.uniform(0, 2)))
    for batch in np.array_split(arrivals, batches):
        lanes = random.integers(3, size=len(batch))
        for partition in range(3):
            rig.send(batch[lanes == partition].tolist(), partition)
        rig.restart()
    (record,) = rig.pass_to(100).tests()

    revenues, counts = joined_by_hand(events)
    assert +Counter(record["subjects"]) == +counts
    assert {arm: record["arms"][arm]["observations"] for arm in "ab"} == {
        arm: len(each) for arm, each in revenues.items()
    }
    if not record["adjusted"]:
        for arm, each in revenues.items():
            assert record["arms"][arm]["estimate"] == pytest.approx((np.count_nonzero(each) + 1) / (len(each) + 2))
            assert record["arms"][arm]["guardrails"]["revenue"]["estimate"] == pytest.approx(np.mean(each))
    assert [record] == approximately(rig_for(USERS | {"dispersion": 1}).send(arrivals.tolist()).pass_to(100).tests())


def test_a_subject_counts_only_when_its_window_has_passed():
    rig = rig_for(USERS).send([view(0, 1, "a"), buy(1, 1)]).pass_to(WITHIN)
    assert (rig.tests()[0]["arms"]["a"]["observations"], rig.tests()[0]["subjects"]["waiting"]) == (0, 1)
    assert rig.pass_to(WITHIN + 1).tests()[0]["arms"]["a"]["observations"] == 1


def test_an_assignment_that_comes_late_still_finds_its_outcome():
    rig = rig_for(USERS).send([buy(2, 1), buy(8, 2)]).restart().send([view(1, 1, "a")]).pass_to(100)
    (record,) = rig.tests()
    assert record["arms"]["a"]["estimate"] == pytest.approx(2 / 3)
    assert record["subjects"]["outcomes_without_assignment"] == 1


def test_a_subject_reaches_the_log_as_a_stable_hash_only():
    (entry,) = rig_for(USERS).cuts([view(0, "someone@example.org", "a")])
    tally = codec.decode(entry, Entry).tallies["x/"]
    assert tally.keys == ["a"]
    digest = hashlib.md5(b"someone@example.org").digest()
    assert tally.rows.subjects.tolist() == [int.from_bytes(digest[:8], "little") & (2**63 - 1)]


def test_the_index_finds_every_hash_through_collisions_and_growth():
    hashes = np.random.default_rng(0).permutation(np.arange(20_000) * 8)
    index = Index(hashes[:10])
    for part in np.array_split(hashes[10:15_000], 20):
        index.add(part)
    assert index.find(hashes).tolist() == [*range(15_000), *[-1] * 5000]


def test_each_change_is_an_alert_with_the_same_id_in_any_batching():
    events = traffic(30, {"a": 0.1, "b": 0.15}, rollout="r1") + traffic(30, {"a": 0.1, "b": 0.1}, rollout="r2")
    events.sort(key=lambda event: event["t"])
    experiment = EVENTS | {"by": ["rollout"], "min_duration": "20s", "alert_labels": {"team": "shop"}}
    whole, pieces = rig_for(experiment).send(events).drain(), rig_for(experiment)
    for start in range(0, len(events), 3000):
        pieces.send(events[start : start + 3000]).restart()
    assert whole.of_type("alert", "alert", "labels", "time") == [
        ("better", {"rollout": "r1", "arm": "b"}, "1970-01-01T00:00:20Z"),
        ("winner", {"rollout": "r1"}, "1970-01-01T00:00:20Z"),
    ]
    assert pieces.drain().of_type("alert", "id") == whole.of_type("alert", "id")
    assert [(each["labels"], each["winner"]) for each in pieces.tests()] == [
        ({"rollout": "r1"}, "b"),
        ({"rollout": "r2"}, None),
    ]


def test_the_planned_look_is_taken_at_the_end_even_without_events():
    rig = rig_for(EVENTS | {"end": "1970-01-01T00:01:00Z", "dispersion": 1}).send(
        traffic(1, {"a": 0.1, "b": 0.125}, 2800)
    )
    assert rig.pass_to(59).tests()[0]["verdict"] == "undecided"
    assert rig.restart().pass_to(60).tests()[0]["verdict"] == "winner"


def test_odd_subjects_are_counted_and_shown():
    rig = rig_for(EVENTS | {"split": {"a": 1, "b": 1}}).send([*traffic(1, {"b": 0.5, "B": 0.5}, 4), {"t": 0, "ok": 1}])
    (record,) = rig.drain().tests()
    assert (record["unknown_arms"], record["arms"]["a"]["observations"]) == ({"B": 4}, 0)
    assert "control" in record["explanation"]
    assert rig.of_type("rejected", "metric", "reason") == [("x", "arm is missing")]


@pytest.mark.parametrize("experiment", [EVENTS, USERS], ids=["events", "users"])
def test_an_arm_field_with_thousands_of_values_is_refused_for_good(experiment):
    rig = rig_for(experiment).send([view(number // 10, number, str(number)) | {"ok": 1} for number in range(5000)])
    (record,) = rig.restart().send([view(900, 1, "a") | {"ok": 1}]).drain().tests()
    assert (record["verdict"], record["reason"]) == ("invalid", "too_many_arms")
    assert rig.of_type("alert", "alert", "time") == [("invalid", "1970-01-01T00:00:07Z")]
    assert "arm has more than 64 values" in next(rig.judge.notices())


def test_a_change_in_what_an_experiment_counts_restarts_it_and_a_new_margin_does_not():
    rig = rig_for(EVENTS).send(traffic(5, {"a": 0.1, "b": 0.1})).drain()
    rig.restart(make_config({}, experiments={"x": EVENTS | {"margin": "5%"}}))
    assert rig.tests()[0]["arms"]["a"]["observations"] == 1000
    rig.restart(make_config({}, experiments={"x": EVENTS | {"value": "NOT ok"}}))
    assert rig.tests()[0]["arms"]["a"]["observations"] == 0
    assert "experiments.x" in next(rig.judge.notices())


@pytest.mark.parametrize(
    ("rates", "guardrail", "expected"),
    [
        ({"a": 0.5, "b": 0.5}, None, "pass"),
        ({"a": 0.5, "b": 0.2}, None, "fail"),
        ({"a": 0.5, "b": 0.4}, None, "wait"),
        ({"a": 0.5}, None, "wait"),
        ({"b": 0.5}, None, "wait"),
        ({"a": 0.5, "b": 0.7}, {"value": "ok", "better": "lower"}, "fail"),
        ({"a": 0.5, "b": 0.5}, {"value": "ok", "margin": "0.1%"}, "wait"),
    ],
)
def test_a_gate_passes_only_on_evidence(rates, guardrail, expected):
    guardrails = {"g": {"model": "proportion"} | guardrail} if guardrail else {}
    rig = rig_for(EVENTS | {"margin": "20%", "guardrails": guardrails}).send(traffic(30, rates)).drain()
    assert gate(rig.config.experiments["x"], rig.tests()[0], fresh_since=0) == expected


def test_a_gate_that_passed_closes_when_the_canary_goes_quiet_or_bad():
    def answer(fresh_since=0):
        return gate(rig.config.experiments["x"], rig.drain().tests()[0], fresh_since * SECOND)

    rig = (
        rig_for(EVENTS | {"margin": "20%"})
        .send(traffic(30, {"a": 0.5, "b": 0.5}))
        .send(traffic(5, {"a": 0.5}, start=30))
    )
    assert (answer(fresh_since=30), answer(fresh_since=31)) == ("pass", "wait")
    rig.send(traffic(30, {"a": 0.5, "b": 0}, start=35))
    assert (answer(), rig.tests()[0]["arms"]["b"]["decision"]) == ("fail", "no_worse")
    assert "no longer bear out" in rig.tests()[0]["explanation"]


def test_new_rules_judge_the_same_data_anew():
    rig = rig_for(EVENTS).send(traffic(30, {"a": 0.1, "b": 0.5})).drain()
    assert rig.tests()[0]["winner"] == "b"
    rig.restart(make_config({}, experiments={"x": EVENTS | {"better": "lower"}}))
    assert (rig.tests()[0]["verdict"], "new rules" in next(rig.judge.notices())) == ("undecided", True)
    (record,) = rig.send(traffic(1, {"a": 0.1, "b": 0.5}, start=30)).drain().tests()
    assert (record["winner"], record["arms"]["a"]["observations"]) == ("a", 6200)


@given(seed=st.integers(0, 2**32))
def test_late_assignments_and_outcomes_are_joined_alike_in_any_batching(seed):
    random = np.random.default_rng(seed)
    times = (np.arange(200) / 2 - random.exponential(8, 200)).tolist()
    users = random.integers(40, size=200).tolist()
    events = [
        view(time, user, "ab"[user % 2]) if random.random() < 0.3 else buy(time, user)
        for time, user in zip(times, users, strict=True)
    ]
    whole, pieces = rig_for(USERS).send(events), rig_for(USERS)
    for start in range(0, 200, 25):
        pieces.send(events[start : start + 25])
    assert pieces.pass_to(200).tests() == approximately(whole.pass_to(200).tests())


@pytest.mark.parametrize(
    ("experiment", "place"),
    [
        (EVENTS | {"outcome": "ok"}, "outcome: needs `unit`"),
        ({key: value for key, value in USERS.items() if key != "within"}, "within: is required"),
        (EVENTS | {"split": {"b": 1, "c": 1}}, "split: "),
        (EVENTS | {"prior": {"values": [0.1, 0.2]}}, "prior: "),
        (EVENTS | {"start": "2027-02-01", "end": "2027-01-01"}, "end: "),
        (EVENTS | {"guardrails": {"g": {"model": "normal"}}}, "guardrails.g.value: "),
    ],
)
def test_mistakes_in_an_experiment_have_their_place(experiment, place):
    with pytest.raises(UsageError, match=f"experiments.x.{place}"):
        rig_for(experiment)


@pytest.mark.parametrize("measure", [{"trials": "n"}, {"model": "rate", "exposure": "n"}], ids=["trials", "exposure"])
def test_totals_whose_split_moves_with_the_base_rate_have_no_winner(measure):
    phases = [(0.01, {"a": 95_000, "b": 5000})] * 20 + [(0.05, {"a": 50_000, "b": 50_000})] * 20
    rows = [
        {"t": t, "arm": arm, "ok": round(n * rate), "n": n}
        for t, (rate, sizes) in enumerate(phases)
        for arm, n in sizes.items()
    ]
    (record,) = rig_for(EVENTS | measure).send(rows).drain().tests()
    assert (record["verdict"], record["arms"]["b"]["relative_lift"]) == ("undecided", pytest.approx(0, abs=0.001))


@pytest.mark.parametrize(("split", "verdict"), [({"a": 9, "b": 1}, "undecided"), ({"a": 1, "b": 1}, "invalid")])
def test_the_split_is_checked_on_trials(split, verdict):
    rows = [{"t": t, "arm": arm, "ok": n // 10, "n": n} for t in range(30) for arm, n in (("a", 9000), ("b", 1000))]
    assert rig_for(EVENTS | {"trials": "n", "split": split}).send(rows).drain().tests()[0]["verdict"] == verdict


def test_an_arm_was_last_seen_when_a_subject_came_and_not_when_it_counted():
    rig = rig_for(USERS).send([view(0, 1, "a"), view(0, 2, "b"), view(5, 1, "a")]).pass_to(100)
    assert [arm["last_seen"] for arm in rig.tests()[0]["arms"].values()] == [
        "1970-01-01T00:00:06Z",
        "1970-01-01T00:00:01Z",
    ]


def test_a_guardrail_without_data_says_so():
    guardrails = {"g": {"model": "normal", "value": "absent", "missing": "skip", "margin": "5%"}}
    (record,) = rig_for(EVENTS | {"guardrails": guardrails}).send(traffic(30, {"a": 0.1, "b": 0.2})).drain().tests()
    assert "guardrail g has too little data" in record["explanation"]
