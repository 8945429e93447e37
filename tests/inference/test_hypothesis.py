"""The forms of `when`."""

import numpy as np
import pytest
from scipy import stats

from streamer.inference import build_model
from streamer.inference.hypothesis import Hypothesis
from streamer.inference.statistics import Counts


def counts(count, extent):
    return Counts(np.array([float(count)]), np.array([float(extent)]))


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("proportion>0.7%", ("proportion", ">", 0.007, 0.007)),
        ("Mean  <  -1e3", ("mean", "<", -1000, -1000)),
        ("rate between 1 and 2.5", ("rate", "between", 1, 2.5)),
        ("sd not between .5 and 2", ("sd", "not between", 0.5, 2)),
        ("median != 3", ("median", "!=", 3, 3)),
    ],
)
def test_each_form_is_read(text, fields):
    assert Hypothesis.parse(text) == Hypothesis(*fields)


@pytest.mark.parametrize(
    ("text", "words"), [("rate >= 1", "is not one of"), ("rate > 1e999", "too large"), ("sd between 2 and 1", "below")]
)
def test_a_bad_form_is_refused(text, words):
    with pytest.raises(ValueError, match=words):
        Hypothesis.parse(text)


@pytest.mark.parametrize(("low", "high", "tail"), [(1, 2, "cdf"), (300, 400, "sf")])
def test_a_distant_interval_keeps_its_digits(low, high, tail):
    probability = Hypothesis("rate", "between", low, high).probability(build_model("rate"), counts(100, 1))
    expected = abs(np.diff(getattr(stats.gamma(100.5), tail)([low, high])))
    np.testing.assert_allclose(probability, expected, rtol=1e-10)


def test_data_that_a_discrete_prior_rules_out_together_decide_nothing():
    model, statistics = build_model("proportion", {"values": [0, 1]}), counts(1, 2)
    assert np.isnan(Hypothesis.parse("proportion > 0.5").probability(model, statistics))
    assert np.isnan(Hypothesis.parse("proportion != 0.5").probability(model, statistics, statistics))
    assert model.summarise(statistics, 0.95, None)[0]["posterior"] is None
