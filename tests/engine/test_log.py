"""Exactly once: the parent rule, snapshots and changes of config."""

import zlib

import numpy as np
import pytest

from streamer.engine import codec
from streamer.engine.fold.fold import MAX_CUT_BYTES, Head
from streamer.engine.judge.judge import Judge
from streamer.engine.judge.snapshot import Snapshot, newest_whole
from streamer.engine.log import Definitions, Entry, hash_keys
from streamer.errors import StateError
from tests.engine.rig import Rig, make_config

ERRORS = {"model": "proportion", "value": "bad", "by": ["k"]}
ALERTING = ERRORS | {
    "half_life": "never",
    "dispersion": 1,
    "alerts": {"high": {"kind": "threshold", "when": "proportion > 1%"}},
}


def events(start, end, keys="abcdefgh"):
    return [{"t": time, "k": key, "bad": True} for time in range(start, end) for key in keys]


def counts(rig):
    return {each["labels"]["k"]: each["observations"] for each in rig.drain().summaries()}


def test_a_cut_that_is_written_twice_counts_once():
    rig = Rig({"m": ERRORS})
    (cut,) = rig.cuts(events(0, 5, "a"))
    assert counts(rig.append(cut, cut).send(events(5, 7, "a")).append(cut)) == {"a": 7}


def test_the_loser_of_a_race_is_passed_over_with_all_that_it_built_on_its_cut():
    winner, zombie = Rig({"m": ERRORS}), Rig({"m": ERRORS})
    zombie.send(events(0, 5, "a")).send(events(5, 9, "a"))
    winner.send(events(0, 5, "a")).append(*zombie.log)
    assert winner.head().progress.next_offset == 5
    assert counts(winner.send(events(5, 9, "a"))) == {"a": 9}


def test_shards_restore_from_snapshots_of_different_ages_or_from_none():
    rig, taken = Rig({"m": ERRORS}), []
    for start in (0, 10, 20):
        taken.append(rig.send(events(start, start + 10)).snapshots())
    rig.send(events(30, 35))
    for snapshots in ([taken[2][0], taken[0][1], taken[1][2]], [taken[2][0], taken[0][1], taken[1][2], taken[0][3]]):
        assert counts(rig.restart(snapshots=snapshots)) == dict.fromkeys("abcdefgh", 35)


def test_workers_with_different_shards_hold_each_stream_once_and_one_reports_rejections():
    rig = Rig({"m": ERRORS}).send([*events(0, 5), b"broken"]).drain()
    held, rejections = [], []
    for shards in ([0, 2], [1], [3], []):
        judge = Judge(rig.config, shards)
        for offset, entry in enumerate(rig.log):
            judge.apply(offset, codec.decode(entry, Entry))
        rejections += judge.settle()
        held += judge.views()[0].keys
    assert sorted(held) == list("abcdefgh")
    assert len(rejections) == 1


def test_the_hash_that_places_streams_never_changes():
    # The check value of CRC-32 is CBF43926.
    assert hash_keys(["123456789"]).tolist() == [0x3926]


def test_cuts_stay_under_the_size_cap_when_every_event_is_a_stream():
    random = np.random.default_rng(0)
    rig = Rig({"m": ERRORS}).send([{"t": 0, "k": random.bytes(100).hex(), "bad": False} for _ in range(20_000)])
    assert len(rig.log) > 2
    assert max(map(len, rig.log)) <= MAX_CUT_BYTES
    assert rig.drain().judge.views()[0].observations.tolist() == [1] * 20_000


def test_the_labels_of_events_that_are_not_counted_stay_out_of_the_log():
    (entry,) = Rig({"m": ERRORS | {"where": "k <> 'b'"}}).cuts(events(0, 1, "ab"))
    assert codec.decode(entry, Entry).tallies["m"].keys == ["a"]


def test_a_damaged_snapshot_gives_way_to_an_earlier_whole_one():
    rig = Rig({"m": ERRORS})
    early, late = (codec.encode(rig.send(events(start, start + 5)).judge.snapshot(0)) for start in (0, 5))
    assert newest_whole([late, early], lambda: None)[0] == 0
    assert newest_whole([early, late[:-1], late[:9] + b"?" + late[10:], b""], lambda: None)[0] == 0
    assert newest_whole([late[1:]], lambda: None) is None


def test_a_newer_format_is_refused():
    body = codec.encode(Rig({"m": ERRORS}).judge.snapshot(0))[5:]
    newer = codec.FORMAT + 1
    with pytest.raises(StateError, match="upgrade"):
        codec.decode(bytes([newer]) + zlib.crc32(body, newer).to_bytes(4) + body, Snapshot)


def test_a_new_prior_applies_to_the_statistics_already_held():
    rig = Rig({"m": ERRORS}).send(events(0, 10, "a")).drain()
    rig.restart(make_config({"m": ERRORS | {"prior": {"alpha": 2, "beta": 8}}}))
    assert rig.summary()["posterior"] == {"family": "beta", "alpha": 12, "beta": 8}


def test_a_change_in_what_is_counted_restarts_that_metric_alone_and_says_so():
    rig = Rig({"changed": ERRORS, "same": ERRORS}).send(events(0, 10, "a"))
    rig.restart(make_config({"changed": ERRORS | {"value": "NOT bad"}, "same": ERRORS | {"value": " bad "}})).send(
        events(10, 13, "a")
    ).drain()
    assert [(each["metric"], each["observations"]) for each in rig.summaries()] == [("changed", 3), ("same", 13)]
    assert rig.of_type("tombstone", "metric", "labels") == [("changed", {"k": "a"})]
    assert ["metrics.changed" in notice for notice in rig.judge.notices()] == [True]


def test_a_restart_neither_repeats_nor_forgets_an_alert_and_removing_it_resolves_it():
    rig = Rig({"m": ALERTING}).send(events(0, 10, "a")).restart().send(events(10, 20, "a"))
    assert rig.of_type("alert", "state") == [("firing",)]
    assert rig.summary()["hypotheses"]["high"]["state"] == "firing"
    rig.restart(make_config({"m": ERRORS}))
    assert rig.of_type("alert", "state", "reason") == [("firing", None), ("resolved", "removed")]


@pytest.mark.parametrize(("change", "place"), [({"step": "5s"}, "sources.s.step"), ({"shards": 8}, "shards")])
def test_a_change_that_the_state_cannot_follow_is_refused(change, place):
    rig = Rig({"m": ERRORS}).send(events(0, 10))
    with pytest.raises(StateError, match=f"{place}: .*Set it back"):
        rig.restart(make_config({"m": ERRORS}, **change))


def test_a_cut_that_was_made_under_other_definitions_is_made_again():
    rig = Rig({"m": ERRORS}).send(events(0, 5, "a"))
    stale = rig.cuts(events(5, 9, "a"))
    rig.restart(make_config({"m": ERRORS, "new": ERRORS})).append(*stale)
    assert rig.head().progress.next_offset == 5
    assert [each["observations"] for each in rig.send(events(5, 9, "a")).drain().summaries()] == [9, 4]


def test_a_rate_that_begins_while_partitions_are_apart_sees_no_drought():
    def traffic(start, end, per_second):
        return [{"t": second, "k": "a", "bad": False} for second in range(start, end) for _ in range(per_second)]

    rate = {"model": "rate", "half_life": "never", "dispersion": 1, "alerts": {"low": "rate < 50"}}
    rig = Rig({"m": ERRORS}, partitions=2).send(traffic(0, 60, 90), 0).send(traffic(0, 10, 10), 1)
    rig.restart(make_config({"m": ERRORS, "new": rate})).send(traffic(10, 40, 10), 1).restart()
    rig.send(traffic(40, 100, 10), 1).send(traffic(60, 100, 90), 0).drain()
    assert rig.of_type("alert") == []
    assert rig.summaries()[1]["estimate"] == pytest.approx(100, rel=0.001)


def test_a_removed_experiment_leaves_a_tombstone():
    test = {"arm": "k", "control": "a", "model": "proportion", "value": "bad"}
    rig = Rig({"m": ERRORS}, experiments={"t": test}).send(events(0, 10, "ab")).restart(make_config({"m": ERRORS}))
    assert rig.of_type("tombstone", "experiment", "labels") == [("t", {})]


@pytest.mark.parametrize("shards", [[0, 1, 2, 3], []])
def test_a_partition_that_is_far_ahead_waits_even_on_a_worker_with_no_shard(shards, monkeypatch):
    monkeypatch.setattr("streamer.engine.judge.judge.MAX_PENDING_ROWS", 100)
    rig = Rig({"m": ERRORS}, partitions=2)
    rig.judge = Judge(rig.config, shards)
    rig.follow().send(events(0, 5), 1).send(events(0, 100), 0)
    assert rig.judge.is_backed_up("s")
    assert [rig.clock.holds_back(name) for name in ("s/0", "s/1")] == [False, True]
    assert not rig.send(events(5, 100), 1).judge.is_backed_up("s")


def test_definitions_from_a_newer_version_are_refused():
    with pytest.raises(StateError, match=r"sources\.s\.colour.*upgrade"):
        Rig({"m": ERRORS}).append(Definitions('{"sources": {"s": {"colour": "red"}}}'))


def test_a_long_step_keeps_few_rows_for_each_stream():
    rig = Rig({"m": ERRORS}, step="1h")
    for second in range(200):
        rig.send(events(second, second + 1))
    assert sum(len(each.metrics["m"].pending) for each in rig.snapshots()) < 8 * 64
    assert {each["posterior"]["alpha"] for each in rig.drain().summaries()} == {200.5}


def test_the_history_of_a_topic_that_is_added_is_no_surge():
    rate = {"model": "rate", "half_life": "never", "dispersion": 1, "alerts": {"high": "rate > 30"}}
    rig = Rig({"m": rate}).send(events(0, 100))
    rig.head = lambda _=0: Head("added/0", {"s": 1, "added": 1}, rig.clock.progress("added/0"))
    rig.send(events(0, 100))
    assert rig.of_type("alert") == []
    assert rig.append(rig.fold.vouch(rig.head(), 100), rig.fold.vouch(Rig.head(rig), 100)).of_type("alert") == []
    assert rig.summary()["observations"] == 1600
