import doctest
import json
from pathlib import Path

import pytest

from streamer.experiments.compare import compare

PAGE = Path(__file__).resolve().parents[2] / "docs" / "verdicts.md"


def test_the_manual_s_example_runs():
    example = doctest.DocTestParser().get_doctest(PAGE.read_text().replace("```", ""), {}, PAGE.name, str(PAGE), 0)
    result = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
    assert result.attempted
    assert not result.failed


@pytest.mark.parametrize(("events", "verdict"), [(9, "undecided"), (10, "winner")])
def test_ten_events_against_none_decide(events, verdict):
    assert compare({"old": (0, 1000), "new": (events, 1000)})["verdict"] == verdict


@pytest.mark.parametrize(
    ("keys", "control", "close", "far"),
    [
        ({"model": "rate"}, (1000, 50.5), (1010, 50.5), (1300, 50.5)),
        ({"model": "normal"}, (500, 10, 3), (500, 10.1, 3), (500, 11, 3)),
        ({"model": "normal"}, (500, -10, 3), (500, -9.9, 3), (500, -9, 3)),
        ({"model": "lognormal"}, (500, 0, 1), (500, 0.02, 1), (500, 0.3, 1)),
        ({"model": "normal", "known_sd": 1}, (5, 10, 0), (5, 10.1, 0), (5, 14, 0)),
        ({"model": "normal", "known_mean": 0}, (500, 0, 1), (500, 0, 1.02), (500, 0, 1.3)),
    ],
)
def test_every_model_decides_in_both_directions(keys, control, close, far):
    arms = {"old": control, "close": close, "far": far}
    for better, decision in (("higher", "better"), ("lower", "worse")):
        result = compare(arms, better=better, **keys)
        assert [arm["decision"] for arm in result["arms"].values()] == [None, "undecided", decision]
        assert result["arms"]["far"]["relative_lift"] > result["arms"]["close"]["relative_lift"] > 0


@pytest.mark.parametrize("keys", [{}, {"margin": 0.1}, {"final": True}])
@pytest.mark.parametrize(
    ("model", "old", "new"),
    [
        ("proportion", (0, 0), (0, 0)),
        ("proportion", (0, 10**9), (0, 1)),
        ("proportion", (1, 1), (1, 1)),
        ("rate", (0, 0), (3, 1)),
        ("rate", (0, 1e-9), (0, 1e9)),
        ("normal", (50, 0, 0), (50, 0, 0)),
        ("normal", (1, 5, 0), (2, 5, 1)),
        ("lognormal", (2, 1, 30), (2, 1, 30)),
    ],
)
def test_data_that_say_nothing_decide_nothing(model, old, new, keys):
    result = compare({"old": old, "new": new}, model=model, **keys)
    json.dumps(result, allow_nan=False)
    assert result["verdict"] == result["arms"]["new"]["decision"] == "undecided"


def test_arms_that_never_fail_can_be_shown_equivalent():
    assert compare({"old": (5000, 5000), "new": (5000, 5000)}, margin=0.01)["verdict"] == "equivalent"


def test_dispersion_discounts_the_evidence():
    arms = {"old": (1000, 1), "new": (1200, 1)}
    assert [compare(arms, model="rate", dispersion=each)["winner"] for each in (1, 3)] == ["new", None]


@pytest.mark.parametrize(
    ("new", "keys", "words"),
    [
        ((3, 2), {}, "new: 3 is more successes than trials"),
        ((1, float("nan")), {}, "finite numbers"),
        (("1", "2"), {}, "finite numbers"),
        (5, {}, "successes, trials"),
        ((1, 1e300), {}, "too large"),
        ((1, 2), {"control": "base"}, "not among the arms"),
        ((1, 2), {"margin": 1.5}, "margin"),
        ((1, 2), {"better": "up"}, "higher or lower"),
        ((1, 2), {"model": "normal"}, "count, mean, sd"),
    ],
)
def test_mistakes_are_named(new, keys, words):
    with pytest.raises(ValueError, match=words):
        compare({"old": (1, 2), "new": new}, **keys)
