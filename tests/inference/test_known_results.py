"""Identities with classical tests, worked examples and real data."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from streamer import Lognormal, Normal, Proportion, Rate

COAL = Path(__file__).parents[3] / "shared" / "data" / "coal" / "coal.csv"
SCORES = "26 35 30 25 44 30 33 43 22 43 24 19 39 31 25 28 35 30 26 31 41 36 26 35 33 28 27 34 27 22"


@pytest.mark.parametrize("size", [2, 3, 30, 5000])
def test_jeffreys_prior_reproduces_the_t_and_chi_squared_tests(size):
    values = np.random.default_rng(size).normal(10.1, 2, size)
    belief = Normal().update(values)
    t_test = stats.ttest_1samp(values, 10, alternative="greater")
    assert_allclose(belief.probability("mean < 10"), t_test.pvalue, rtol=1e-10)
    assert_allclose(belief.interval(), stats.ttest_1samp(values, 10).confidence_interval(), rtol=1e-10)
    assert_allclose(Lognormal().update(np.exp(values)).cdf(np.exp(10)), t_test.pvalue, rtol=1e-10)
    chi_squared = stats.chi2.sf(values.var() * size / 4, size - 1)
    assert_allclose([belief.probability("variance < 4"), belief.probability("sd < 2")], chi_squared, rtol=1e-10)
    known = Normal(known_mean=10).update(values).probability("variance < 4")
    assert_allclose(known, stats.chi2.sf(((values - 10) ** 2).sum() / 4, size), rtol=1e-10)


@pytest.mark.parametrize(("events", "exposure"), [(0, 0.5), (1, 1), (17, 4.5), (3100, 1000)])
def test_the_uniform_prior_reproduces_the_poisson_test(events, exposure):
    below = Rate("uniform").update(events, exposure).probability("rate < 3")
    assert_allclose(below, stats.poisson.sf(events, 3 * exposure), rtol=1e-10)


def test_depression_scores():
    belief = Normal(mean=30, sd=5, known_sd=6.495810615739622).update(list(map(int, SCORES.split())))
    assert_allclose([belief.mean(), belief.std()], [30.883620206009738, 1.1539504429303373], rtol=1e-14)


@pytest.mark.skipif(not COAL.exists(), reason="the shared data are absent")
def test_coal_mine_explosions_by_year():
    by_year = np.bincount(np.loadtxt(COAL, skiprows=1).astype(int))
    assert Rate().update(by_year[1851:1891]).parameters == {"shape": 125.5, "rate": 40}
    assert Rate().update(by_year[1891:]).parameters == {"shape": 66.5, "rate": 72}


def test_a_point_null_on_the_mean_leaves_the_variance_its_conditional_prior():
    values = np.array([10.9, 12.4, 9.1, 11.8])
    belief = Normal(mean=11, weight=2, shape=3, scale=8).update(values)
    alternative = stats.multivariate_t(np.full(4, 11), 8 / 3 * (np.eye(4) + 1 / 2), df=6).pdf(values)
    null = stats.multivariate_t(np.full(4, 10), 9 / 3.5 * np.eye(4), df=7).pdf(values)
    assert_allclose(belief.log_marginal_likelihood(), np.log(alternative), rtol=1e-12)
    assert_allclose(belief.point_null(10).bayes_factor, null / alternative, rtol=1e-12)
    at_sd = stats.multivariate_normal(np.full(4, 11), 4 * (np.eye(4) + 1 / 2)).pdf(values)
    assert_allclose(belief.point_null(2, quantity="sd").bayes_factor, at_sd / alternative, rtol=1e-12)


def test_a_point_null_against_a_discrete_prior():
    belief = Proportion(values=[0.2, 0.7], weights=[3, 1]).update(4, 10)
    alternative = stats.binom.pmf(4, 10, [0.2, 0.7]) @ [0.75, 0.25]
    assert_allclose(belief.point_null(0.5).bayes_factor, stats.binom.pmf(4, 10, 0.5) / alternative, rtol=1e-12)


@pytest.mark.parametrize(
    ("law", "reference"),
    [
        (Proportion(alpha=2.5, beta=8).predict(60), stats.betabinom(60, 2.5, 8)),
        (Proportion(alpha=0.3, beta=0.6).predict(25), stats.betabinom(25, 0.3, 0.6)),
        (Proportion(alpha=30, beta=0.6).predict(1), stats.betabinom(1, 30, 0.6)),
        (Proportion(values=[0.3]).predict(40), stats.binom(40, 0.3)),
        (Rate(shape=7.5, rate=2).predict(3.5), stats.nbinom(7.5, 2 / 5.5)),
        (Rate(shape=0.5, rate=2).predict(30), stats.nbinom(0.5, 2 / 32)),
        (Rate(values=[2.3]).predict(4), stats.poisson(9.2)),
    ],
)
def test_predicted_counts_match_scipy(law, reference):
    x, q = np.array([-1, 0, 0.5, 1, 7, 24, 25, 61]), np.array([1e-6, 0.025, 0.5, 0.975, 1 - 1e-6])
    for verb in ("pmf", "cdf", "sf"):
        assert_allclose(getattr(law, verb)(x), getattr(reference, verb)(x), rtol=1e-9, atol=1e-13)
    assert_allclose([law.ppf(q), law.isf(q)], [reference.ppf(q), reference.isf(q)])
    assert_allclose([law.mean(), law.var()], reference.stats(), rtol=1e-12)
    assert law.support() == reference.support()
    mass = reference.pmf(np.arange(2000))
    assert law.mode() == mass.argmax()
    ranked = np.argsort(-mass)
    chosen = ranked[: np.searchsorted(mass[ranked].cumsum(), 0.9) + 1]
    assert [count for start, end in law.hpd(0.9) for count in range(int(start), int(end) + 1)] == sorted(chosen)
