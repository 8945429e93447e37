import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.experiments.simulate import assign, conversions, measurements
from streamer.experiments import Block, Experiment, Measure, Settings, TooManyArmsError
from streamer.experiments.compare import compare
from streamer.inference import ModelError, build_model
from streamer.inference.statistics import Counts

COOKIE_CATS = Path(__file__).resolve().parents[3] / "shared" / "data" / "cookie_cats"
PROPORTION = build_model("proportion")
FIGURES = ("estimate", "interval", "probability_best", "expected_loss", "relative_lift", "relative_lift_interval")


def settings(better="higher", margin=None, **keys):
    return Settings(control="old", goal=Measure(PROPORTION, better, margin), **keys)


def block(names, subjects, goal, first=0, last=None, **guardrails):
    step, arm = np.nonzero(subjects[first:last])
    cells = step + first, arm
    return Block(names, arm, step + first, subjects[cells], goal[cells], {k: v[cells] for k, v in guardrails.items()})


def steady(steps, **chances):
    """A thousand subjects in each arm and step, who convert exactly at the arm's chance."""
    subjects = np.full((steps, len(chances)), 1000)
    return list(chances), subjects, Counts(np.round(subjects * list(chances.values())) * 1.0, subjects * 1.0)


def played(chosen, names, subjects, goal, until=None, **guardrails):
    experiment = Experiment(chosen)
    changes = experiment.advance(block(names, subjects, goal, **guardrails), until or len(subjects))
    return changes, experiment.record()


def story(changes):
    return [(change.arm, change.after) for change in changes]


@pytest.mark.parametrize("split", [None, {"old": 3, "b": 3, "a": 1}])
@pytest.mark.parametrize("seed", range(3))
def test_blocks_and_restores_change_nothing(seed, split):
    rng, names = np.random.default_rng(seed), ["old", "c", "b", "a"]
    shares = np.repeat([[1, 1, 1, 0], [3, 0.5, 3, 2]], [120, 280], axis=0)
    subjects = assign(rng, 60, shares) * (rng.random((400, 1)) < 0.8)
    goal = conversions(rng, subjects, [0.3, 0.3, 0.42, 0.15]).statistics
    speed = measurements(rng, subjects, np.array([100, 100, 100.5, 130]), 10).statistics
    guardrails = {"speed": Measure(build_model("normal"), "lower", 0.05)}
    chosen = settings(margin=0.2, guardrails=guardrails, min_steps=30, start=5, end=380, split=split)

    def run(cuts):
        experiment, told = Experiment(chosen), []
        for first, last in zip([0, *cuts], [*cuts, 400], strict=True):
            changes = experiment.advance(block(names, subjects, goal, first, last, speed=speed), last)
            told += [(change[:5], experiment.record(change)) for change in changes]
            experiment = Experiment(chosen, json.loads(json.dumps(experiment.save(), allow_nan=False)))
        return told, experiment.save(), json.dumps(experiment.record(), allow_nan=False)

    whole = run([])
    assert len(whole[0]) >= (1 if split else 5)
    assert run(range(1, 400)) == whole
    assert run(sorted(rng.choice(400, 9, replace=False).tolist())) == whole


def test_a_change_comes_with_its_own_step_and_figures():
    data = steady(30, old=0.1, new=0.12)
    experiment = Experiment(settings())
    change, verdict = experiment.advance(block(*data), 30)
    n = change.step + 1
    assert compare({"old": (100 * n, 1000 * n), "new": (120 * n, 1000 * n)})["winner"] == "new"
    assert compare({"old": (100 * n - 100, 1000 * n - 1000), "new": (120 * n - 120, 1000 * n - 1000)})["winner"] is None
    assert experiment.record(verdict)["arms"]["new"]["observations"] == 1000 * n


def test_the_forecast_is_about_what_it_then_takes():
    needed = played(settings(), *steady(5, old=0.1, new=0.105))[1]["arms"]["new"]["subjects_needed"]
    changes, _ = played(settings(), *steady(200, old=0.1, new=0.105))
    assert needed == pytest.approx((changes[0].step - 4) * 2000, rel=0.15)


@pytest.mark.parametrize(
    ("keys", "chances", "expected", "winner"),
    [
        ({}, {"new": 0.08}, [("new", "worse"), (None, "winner")], "old"),
        ({"better": "lower"}, {"new": 0.08}, [("new", "better"), (None, "winner")], "new"),
        ({}, {"new": 0.1}, [], None),
        ({"margin": 0.1}, {"new": 0.1}, [("new", "no_worse"), (None, "equivalent")], None),
        ({"margin": 0.1}, {"new": 0.09}, [], None),
        ({"margin": 0.1}, {"new": 0.112}, [("new", "no_worse"), ("new", "better"), (None, "winner")], "new"),
        ({"margin": 0.1, "better": "lower"}, {"new": 0.13}, [("new", "worse"), (None, "winner")], "old"),
        ({"margin": 2, "better": "lower"}, {"new": 0.1}, [("new", "no_worse"), (None, "equivalent")], None),
        ({}, {"a": 0.05, "b": 0.1}, [("a", "worse")], None),
        ({}, {"a": 0.3, "b": 0.4}, [("a", "better"), ("b", "better"), (None, "winner")], "b"),
        ({"margin": 0.1}, {"a": 0.05, "b": 0.1}, [("a", "worse"), ("b", "no_worse"), (None, "equivalent")], None),
    ],
)
def test_decisions_and_verdicts(keys, chances, expected, winner):
    changes, record = played(settings(**keys), *steady(300, old=0.1, **chances))
    assert (story(changes), record["winner"]) == (expected, winner)


def test_the_first_decision_stands_while_the_figures_move():
    names, subjects, goal = steady(50, old=0.1, new=0.05)
    goal.count[:3, 1] = 200
    changes, record = played(settings(), names, subjects, goal)
    assert story(changes) == [("new", "better"), (None, "winner")]
    assert record["arms"]["new"]["relative_lift"] < 0


def test_a_guardrail_passes_the_win_to_the_next_best():
    chosen = settings(guardrails={"errors": Measure(PROPORTION, "lower", 0.1)})
    errors = steady(5, old=0.01, a=0.01, b=0.2)[2]
    changes, record = played(chosen, *steady(5, old=0.1, a=0.3, b=0.4), errors=errors)
    assert (record["winner"], record["arms"]["b"]["blocked_by"]) == ("a", ["errors"])
    assert ("b", "errors", "undecided", "worse") in [change[1:5] for change in changes]
    assert "fails the guardrail errors" in record["explanation"]


def test_min_duration_ends_at_its_step_even_in_silence():
    experiment = Experiment(settings(min_steps=10))
    assert experiment.advance(block(*steady(2, old=0.1, new=0.3)), 5) == []
    assert "min_duration" in experiment.record()["explanation"]
    assert experiment.due_step == 9
    assert [change.step for change in experiment.advance(block(*steady(0, old=0)), 10**9)] == [9, 9]
    assert experiment.due_step is None


def test_the_planned_look_decides_on_less_and_closes_the_test():
    data = steady(60, old=0.1, new=0.105)
    changes, record = played(settings(start=5, end=50), *data)
    assert [(change.step, change.after) for change in changes] == [(49, "better"), (49, "winner")]
    assert (record["arms"]["new"]["observations"], record["outside_window"], record["ended"]) == (45_000, 30_000, True)
    assert played(settings(), *steady(45, old=0.1, new=0.105))[0] == []


def test_a_mismatch_overturns_a_winner():
    names, subjects, goal = steady(40, old=0.1, new=0.3)
    subjects[10:, 0] = goal.extent[10:, 0] = 1500
    changes, record = played(settings(split={"old": 1, "new": 1}), names, subjects, goal)
    assert [change.after for change in changes] == ["better", "winner", "invalid"]
    assert (record["winner"], record["reason"]) == (None, "sample_ratio_mismatch")


def test_unknown_arms_and_a_missing_control_are_shown():
    record = played(settings(split={"old": 1, "new": 1}), *steady(2, old=0.1, new=0.1, typo=0.5))[1]
    assert (record["unknown_arms"], list(record["arms"])) == ({"typo": 2000}, ["old", "new"])
    changes, record = played(settings(), *steady(9, a=0.1, b=0.5))
    assert not changes
    assert "The control, old, has no subjects" in record["explanation"]
    assert record["arms"]["b"]["probability_best"] is record["arms"]["old"]["estimate"] is None


def test_a_refused_block_leaves_the_test_as_it_was():
    experiment = Experiment(settings())
    experiment.advance(block(*steady(2, old=0.1, new=0.1)), 2)
    saved = experiment.save()
    with pytest.raises(TooManyArmsError, match="3,002 values"):
        experiment.advance(block(*steady(3, **{f"user{i}": 0.1 for i in range(3000)}), first=2), 3)
    with pytest.raises(ValueError, match="still open"):
        experiment.advance(block(*steady(3, old=0.1)), 3)
    assert experiment.save() == saved


@pytest.mark.parametrize("model", ["proportion", "rate", "normal", "lognormal"])
def test_a_test_with_no_subjects_has_a_record(model):
    record = Experiment(Settings(control="old", goal=Measure(build_model(model)))).record()
    assert (record["verdict"], record["arms"]["old"]["estimate"]) == ("undecided", None)


def plain_record(names, goal):
    totals = zip(goal.count.sum(axis=0), goal.extent.sum(axis=0), strict=True)
    return compare(dict(zip(names, totals, strict=True)))


def assert_same_figures(record, other):
    for name, arm in record["arms"].items():
        assert [arm[key] for key in FIGURES] == [other["arms"][name][key] for key in FIGURES]


@pytest.mark.parametrize("shares", [[1, 1], [99, 1], [1, 2, 3]])
def test_a_steady_split_has_the_figures_of_plain_counts(shares):
    rng, names = np.random.default_rng(1), ["old", "a", "b"][: len(shares)]
    for size in (1, 30, 5000):
        run = conversions(rng, assign(rng, size, shares, 3000), np.linspace(0.1, 0.3, 3000)[:, None])
        record = played(settings(), names, run.subjects, run.statistics)[1]
        assert_same_figures(record, plain_record(names, run.statistics))


def test_a_stepped_up_share_under_drift_shows_the_true_lifts():
    rng, names = np.random.default_rng(2), ["old", "same", "late"]
    subjects = assign(rng, 50_000, np.repeat([[95, 5, 0], [90, 10, 0], [65, 25, 10], [30, 50, 20]], 10, axis=0))
    goal = conversions(rng, subjects, np.linspace(0.05, 0.2, 40)[:, None] * [1, 1, 1.1]).statistics
    record = played(settings(), names, subjects, goal)[1]
    assert plain_record(names, goal)["arms"]["same"]["relative_lift"] > 0.3
    assert record["adjusted"]
    assert [record["arms"][name]["relative_lift"] for name in names[1:]] == pytest.approx([0, 0.1], abs=0.02)


def test_arms_that_ran_in_turn_decide_only_where_steps_are_not_times():
    names, subjects, goal = steady(2, old=0, new=0.01)
    subjects = subjects * np.eye(2, dtype=int)
    changes, record = played(settings(), names, subjects, goal)
    assert not changes
    assert "did not run at the same time" in record["explanation"]
    assert played(settings(is_timed=False), names, subjects, goal)[1]["winner"] == "new"


@pytest.mark.skipif(not COOKIE_CATS.is_dir(), reason="the data are not here")
@pytest.mark.parametrize("rows_a_step", [1, 1000])
def test_cookie_cats_is_undecided_unless_it_has_an_end(rows_a_step):
    with next(COOKIE_CATS.glob("*.csv")).open() as file:
        rows = np.array([(row["version"] == "gate_40", row["retention_7"] == "TRUE") for row in csv.DictReader(file)])
    step, ones = np.arange(len(rows)) // rows_a_step, np.ones(len(rows), int)
    players = Block(["old", "new"], rows[:, 0] * 1, step, ones, Counts(rows[:, 1] * 1.0, ones * 1.0))
    endless, planned = Experiment(settings()), Experiment(settings(end=10**5))
    assert endless.advance(players, 10**5) == []
    assert_same_figures(endless.record(), compare({"old": (8502, 44700), "new": (8279, 45489)}))
    assert "looked at all the time" in endless.record()["explanation"]
    assert story(planned.advance(players, 10**5)) == [("new", "worse"), (None, "winner")]


@pytest.mark.parametrize(
    "keys", [{"probability": 1}, {"split": {"a": 1, "b": 1}}, {"split": {"old": 1, "b": 0}}, {"start": 5, "end": 5}]
)
def test_bad_settings_name_their_key(keys):
    with pytest.raises(ModelError) as raised:
        replace(settings(), **keys)
    assert raised.value.place[0] in keys
