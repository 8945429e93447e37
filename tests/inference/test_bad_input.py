"""Every mistake gets an error that names its cause, and no path returns a number that means "unknown"."""

import numpy as np
import pytest

from streamer import DataError, ImproperError, Lognormal, ModelError, Normal, Proportion, Rate, UndefinedError
from streamer.inference import build_model

BETA = {"alpha": 2, "beta": 8}
ENDLESS = {}
ENDLESS["mixture"] = [ENDLESS] * 32


@pytest.mark.parametrize(
    ("name", "prior", "place", "words"),
    [
        ("proportion", "flat", (), "'flat' is not a prior; proportion takes jeffreys"),
        ("proportion", None, (), "not a prior"),
        ("proportion", [2, 8], (), "a list is not a prior"),
        ("proportion", {}, ("alpha",), "alpha is missing"),
        ("proportion", {"shape": 2, "rate": 1}, ("shape",), "does not fit.*alpha, beta"),
        ("proportion", {**BETA, 3: 1}, ("3",), "does not fit"),
        ("proportion", {**BETA, "family": "gamma"}, ("family",), "is beta, not 'gamma'"),
        ("proportion", {"alpha": 0, "beta": 1}, ("alpha",), "alpha must be positive"),
        ("proportion", {"alpha": True, "beta": 1}, ("alpha",), "must be a number"),
        ("proportion", {"alpha": "2", "beta": 1}, ("alpha",), "must be a number"),
        ("proportion", {"alpha": [1, 2], "beta": 1}, ("alpha",), "must be a number"),
        ("proportion", {"alpha": 1, "beta": float("nan")}, ("beta",), "must be finite"),
        ("proportion", {"alpha": 1, "beta": 10**5000}, ("beta",), "must be finite"),
        ("proportion", {"quantiles": {0.5: 0.5, 0.9: 0.3}}, ("quantiles",), "crossed"),
        ("proportion", {"quantiles": {0.5: 0.3}}, ("quantiles",), "two probabilities"),
        ("proportion", {"quantiles": {50: 0.3, 90: 0.5}}, ("quantiles",), "between 0 and 1, not 50"),
        ("proportion", {"quantiles": {0.5: 0.3, 0.9: 1}}, ("quantiles",), "strictly between 0 and 1"),
        ("proportion", {"values": [0.1, 1.2]}, ("values", 1), "from 0 to 1, not 1.2"),
        ("proportion", {"values": []}, ("values",), "from 1 to"),
        ("proportion", {"values": [0.1] * 10_001}, ("values",), "10,000 items"),
        ("proportion", {"values": [0.1, 0.2], "weights": [1]}, ("weights",), "must have 2 items"),
        ("proportion", {"values": [0.1, 0.2], "weights": [1, -1]}, ("weights", 1), "must not be negative"),
        ("proportion", {"values": [0.1, 0.2], "weights": [0, 0]}, ("weights",), "at least one"),
        ("proportion", {"mixture": [BETA, {"alpha": -1, "beta": 1}]}, ("mixture", 1, "alpha"), "positive"),
        ("proportion", {"mixture": [BETA, {"values": [0.5]}]}, ("mixture", 1), "not discrete"),
        ("proportion", {"mixture": [{"mixture": [BETA] * 20}] * 2}, ("mixture",), "at most 32 components"),
        ("proportion", ENDLESS, ("mixture", 0) * 4 + ("mixture",), "nested"),
        ("rate", {"mixture": ["jeffreys"]}, ("mixture", 0), "improper"),
        ("rate", {"shape": 1, "rate": -2}, ("rate",), "rate must be positive"),
        ("normal", {"mean": 30, "sd": 5}, ("sd",), "needs known_sd"),
        ("normal", {"shape": 3, "scale": 5}, ("mean",), "needs known_mean"),
        ("normal", {"values": [1, 2]}, (), "discrete prior does not fit"),
        ("lognormal", {"quantiles": {0.5: 1, 0.9: 2}}, ("quantiles",), "cannot set"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_prior_is_located(name, prior, place, words):
    with pytest.raises(ModelError, match=words) as caught:
        build_model(name, prior)
    assert caught.value.place == ("prior", *place)


@pytest.mark.parametrize(
    ("name", "known", "key", "words"),
    [
        ("poisson", {}, "model", "not a model"),
        ("rate", {"known_sd": 1}, "known_sd", "takes no known_sd"),
        ("normal", {"known_sd": 0}, "known_sd", "must be positive"),
        ("normal", {"known_mean": float("inf")}, "known_mean", "must be finite"),
        ("normal", {"known_sd": 1, "known_mean": 0}, "known_mean", "nothing to infer"),
    ],
)
def test_a_bad_model_is_located(name, known, key, words):
    with pytest.raises(ModelError, match=words) as caught:
        build_model(name, **known)
    assert caught.value.place == (key,)


@pytest.mark.parametrize("model", [Proportion, Rate])
@pytest.mark.parametrize("values", [(1e-9, 1e-6), (0.3, 0.3001), (1e-6, 0.999), (0.999, 0.9999), (0.01, 0.02)])
@pytest.mark.parametrize("chances", [(0.5, 0.9), (0.001, 0.999), (0.05, 0.25)])
def test_awkward_quantiles_are_met_exactly(model, values, chances):
    prior = model(quantiles=dict(zip(chances, values, strict=True)))
    np.testing.assert_allclose(prior.cdf(values), chances, rtol=1e-9)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Proportion().update(3, 2), "3 is more successes than trials"),
        (lambda: Proportion().update([1, 0.5]), r"at \[1\]: 0.5 is not a whole number"),
        (lambda: Proportion().update(0, -1), "negative number of trials"),
        (lambda: Proportion().update(1, 2.5), "trials that are not a whole number"),
        (lambda: Proportion().update([0, 1], 0, stream=[0, 1]), r"at \[1\]: 1 is more successes"),
        (lambda: Proportion().update([0, -1], stream=[0, 1]), "-1 is negative"),
        (lambda: Proportion().update([0, 1], stream=[0, -1]), "must not be negative"),
        (lambda: Proportion().update([0, 1], stream=["a", "b"]), "sequence of integers"),
        (lambda: Proportion().update([0, 1], stream=[0]), "one stream number for each"),
        (lambda: Proportion().expand(2).update([1], stream=[2]), "no stream 2"),
        (lambda: Proportion().expand(2).update([1, 0]), "say which stream"),
        (lambda: Proportion().expand(2).update_totals([1, 0, 1], 5), "do not fit"),
        (lambda: Proportion().update([1, 0], [1, 2, 3]), "do not match"),
        (lambda: Proportion(values=[0]).update(1), "no probability under the discrete prior"),
        (lambda: Proportion(values=[0, 0.5], weights=[1, 0]).update(1), "no probability"),
        (lambda: Proportion(values=[0, 1]).update([0, 1]), "no probability under the discrete prior"),
        (lambda: Rate(values=[0]).update(2), "no probability"),
        (lambda: Rate().update(-1), "is negative"),
        (lambda: Rate().update(1e16), "too large to count"),
        (lambda: Rate().update(1, 0), "in no exposure"),
        (lambda: Rate().update(1, -3), "negative exposure"),
        (lambda: Normal().update([1, np.nan]), "not a finite number"),
        (lambda: Normal().update([1, None]), "not a finite number"),
        (lambda: Normal().update(["1"]), "must be a number"),
        (lambda: Normal().update(1e200), "too large"),
        (lambda: Normal().update(1, 2), "no trials or exposure"),
        (lambda: Normal().update_totals(5, 1), "sd is needed"),
        (lambda: Normal().update_totals(5, 1, -1), "is negative"),
        (lambda: Lognormal().update(0), "is not positive"),
    ],
)
def test_impossible_data(call, words):
    with pytest.raises(DataError, match=words):
        call()


def test_each_observation_has_at_most_one_fault():
    value, trials = np.array([-0.5, 0, 2.5, 3, 1]), np.array([-1, 0, 1, 2, 1.0])
    assert sum(faulty for faulty, _ in build_model("proportion").faults(value, trials)).tolist() == [1, 0, 1, 1, 0]


@pytest.mark.parametrize(
    "belief", [Rate(), Normal(), Normal().update(3), Normal().update([3, 3]), Normal("uniform").update([1, 2, 4])]
)
def test_an_improper_posterior_decides_nothing(belief):
    assert not belief.is_proper
    assert "improper" in repr(belief)
    assert belief.summary()["posterior"] is None
    when = f"{belief.quantities[0]} > 1"
    verbs = [belief.mean, belief.median, belief.mode, belief.var, belief.interval, belief.hpd, belief.rvs, belief.plot]
    verbs += [belief.log_marginal_likelihood, belief.predict().mean, lambda: belief.probability(when)]
    for verb in [*verbs, lambda: belief.sf(1), lambda: belief.ppf(0), lambda: belief.parameters]:
        with pytest.raises(ImproperError):
            verb()


def test_improper_streams_are_named_and_can_be_left_out():
    belief = Rate().update([4, 6], stream=[0, 2])
    with pytest.raises(ImproperError, match=r"at \[1\]"):
        belief.mean()
    assert belief[belief.is_proper].mean().tolist() == [4.5, 6.5]


def test_a_figure_that_does_not_exist_is_an_error_and_an_infinite_one_is_infinite():
    with pytest.raises(UndefinedError, match="no mean"):
        Normal().update([1, 2]).mean()
    assert Normal().update([1, 2, 4]).var() == Normal().update([1, 2, 4]).about("variance").mean() == np.inf


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Proportion().interval(95), "strictly between 0 and 1"),
        (lambda: Proportion().cdf(np.nan), "NaN"),
        (lambda: Proportion().ppf(1.5), "from 0 to 1"),
        (lambda: Proportion().predict(2.5), "whole number"),
        (lambda: Proportion().predict(0), "positive"),
        (lambda: Proportion().forget(2), "from 0 to 1"),
        (lambda: Proportion().probability("proportion > 5"), "strictly between 0 and 1"),
        (lambda: Proportion().probability("mean > 0.5"), "no quantity 'mean'"),
        (lambda: Proportion().point_null(0.5, null_prior=1), "null_prior"),
        (lambda: Proportion("uniform", alpha=1), "not both"),
        (lambda: Proportion(Rate(shape=1, rate=1)), "gamma prior does not fit"),
        (lambda: Proportion(alpha=[1, 2], beta=[1, 2, 3]), "do not match"),
        (lambda: Proportion(alpha=[1, 0], beta=1), "must be positive"),
        (lambda: Normal().update([1, 2]).probability("sd > -1"), "above 0"),
        (lambda: Rate().update(3).point_null(1), "needs a proper prior"),
        (lambda: build_model("rate").check_limit("rate", 1, point_null=True), "needs a proper prior"),
    ],
)
def test_bad_arguments(call, words):
    with pytest.raises(ValueError, match=words):
        call()
