"""The outputs of the R package LearnBayes 2.15.1, through the library."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from streamer import Normal, Proportion, Rate

REFERENCE = Path(__file__).parents[3] / "shared" / "reference" / "learnbayes.json"


def close(actual, expected):
    assert_allclose(actual, expected, rtol=1e-9)


def columns(belief, *keys):
    return np.column_stack([belief.parameters[key] for key in keys])


def beta(pair):
    return {"alpha": pair[0], "beta": pair[1]}


def quantiles(case):
    return dict(zip(case["probabilities"], case["values"], strict=True))


def observed(prior, case):
    return prior.update(case["successes"], trials=case["successes"] + case["failures"])


def beta_select(case):
    prior = Proportion(quantiles=quantiles(case))
    # LearnBayes interpolates and rounds.
    assert_allclose(columns(prior, "alpha", "beta")[0], case["alpha_beta"], rtol=0.01)
    close(prior.cdf(case["values"]), case["probabilities"])


def normal_select(case):
    prior = Normal(quantiles=quantiles(case), known_sd=1)
    close([prior.mean(), prior.std()], [case["mean"], case["sd"]])


def binomial_beta_mix(case):
    posterior = observed(Proportion(mixture=[beta(pair) for pair in case["alpha_beta"]], weights=case["weights"]), case)
    close(posterior.parameters["weights"], case["posterior_weights"])
    close(columns(posterior, "alpha", "beta"), case["posterior_alpha_beta"])


def pdisc(case):
    posterior = observed(Proportion(values=case["values"], weights=case["weights"]), case)
    close(posterior.parameters["weights"], case["posterior_weights"])


def pbetap(case):
    close(Proportion(beta(case["alpha_beta"])).predict(case["trials"]).pmf(range(case["trials"] + 1)), case["pmf"])


def pdiscp(case):
    prior = Proportion(values=case["values"], weights=case["weights"])
    close(prior.predict(case["trials"]).pmf(range(case["trials"] + 1)), case["pmf"])


def pbetat(case):
    check_point_null(observed(Proportion(beta(case["alpha_beta"])), case), case)


def poisson_gamma_mix(case):
    components = [{"shape": shape, "rate": rate} for shape, rate in case["shape_rate"]]
    posterior = Rate(mixture=components, weights=case["weights"]).update(case["counts"], case["exposures"])
    close(posterior.parameters["weights"], case["posterior_weights"])
    close(columns(posterior, "shape", "rate"), case["posterior_shape_rate"])


def normal_normal_mix(case):
    components = [{"mean": mean, "sd": variance**0.5} for mean, variance in case["mean_variance"]]
    prior = Normal(mixture=components, weights=case["weights"], known_sd=case["known_variance"] ** 0.5)
    posterior = prior.update(case["observation"])
    close(posterior.parameters["weights"], case["posterior_weights"])
    close(columns(posterior, "mean", "sd") ** [1, 2], case["posterior_mean_variance"])


def mnormt_onesided(case):
    mean, sd = case["prior_mean_sd"]
    posterior = Normal(mean=mean, sd=sd, known_sd=case["known_sd"]).update_totals(case["n"], case["sample_mean"])
    close(posterior.probability(f"mean < {case['null_at_most']}"), case["null_posterior"])


def mnormt_twosided(case):
    prior = Normal(mean=case["null_value"], sd=case["prior_sd"], known_sd=case["known_sd"])
    check_point_null(prior.update_totals(case["n"], case["sample_mean"]), case)


def check_point_null(posterior, case):
    null = posterior.point_null(case["null_value"], case["null_prior"])
    close([null.bayes_factor, null.probability], [case["bayes_factor_for_null"], case["null_posterior"]])
    when = f"{posterior.quantities[0]} != {case['null_value']}"
    close(posterior.probability(when, case["null_prior"]), 1 - case["null_posterior"])


CHECKS = [
    beta_select,
    normal_select,
    binomial_beta_mix,
    pdisc,
    pbetap,
    pdiscp,
    pbetat,
    poisson_gamma_mix,
    normal_normal_mix,
    mnormt_onesided,
    mnormt_twosided,
]


@pytest.mark.skipif(not REFERENCE.exists(), reason="the shared reference values are absent")
@pytest.mark.parametrize("index", range(8))
@pytest.mark.parametrize("check", CHECKS)
def test_case(check, index):
    check(json.loads(REFERENCE.read_text())[check.__name__.replace("_", ".")][index])
