"""The threshold alert's evidence: its value against direct integration, and Ville's bound by simulation."""

import numpy as np
import pytest
from scipy import integrate, stats

from streamer import Lognormal, Normal, Proportion, Rate
from streamer.inference import build_model
from streamer.inference.hypothesis import Hypothesis
from streamer.inference.statistics import Counts

RUNS = 2000
VALUES = np.array([10.9, 12.4, 9.1, 11.8, 13.0, 10.2])


def mixed_ratio(likelihood, mixing, limit, side):
    ends = (limit, mixing.support()[1]) if side == ">" else (mixing.support()[0], limit)
    total = integrate.quad(lambda x: likelihood(x) / likelihood(limit) * mixing.pdf(x), *ends, epsabs=0)[0]
    return np.log(total / (mixing.cdf(ends[1]) - mixing.cdf(ends[0])))


def normal_likelihood(mean, sd):
    return np.exp(-(((VALUES - mean) / sd) ** 2).sum() / 2) / sd**VALUES.size


@pytest.mark.parametrize("side", "<>")
def test_each_guard_is_its_mixed_likelihood_ratio(side):
    t, opposite = stats.ttest_1samp(VALUES, 10).statistic, "<" if side == ">" else ">"
    squares, precision = VALUES.var() * 6, stats.expon(scale=1 / 4)
    by_t = mixed_ratio(lambda effect: stats.nct.pdf(t, 5, np.clip(effect, -4, 9) * 6**0.5), stats.norm(), 0, side)
    by_precision = mixed_ratio(lambda x: x**2.5 * np.exp(-x * squares / 2), precision, 1 / 4, opposite)
    cases = [
        (
            Proportion().update(17, 20),
            "proportion {} 0.8",
            mixed_ratio(lambda p: p**17 * (1 - p) ** 3, stats.beta(4, 1), 0.8, side),
        ),
        (
            Rate().update(9, 2),
            "rate {} 3",
            mixed_ratio(lambda x: x**9 * np.exp(-2 * x), stats.expon(scale=3), 3, side),
        ),
        (
            Normal(known_sd=2).update(VALUES),
            "mean {} 10",
            mixed_ratio(lambda x: normal_likelihood(x, 2), stats.norm(10, 2), 10, side),
        ),
        (
            Normal(known_mean=11).update(VALUES),
            "sd {} 2",
            mixed_ratio(lambda x: normal_likelihood(11, x**-0.5), precision, 1 / 4, opposite),
        ),
        (Normal().update(VALUES), "mean {} 10", by_t),
        (Lognormal().update(np.exp(VALUES)), f"median {{}} {np.exp(10)}", by_t),
        (Normal().update(VALUES), "sd {} 2", by_precision),
        (Normal().update(VALUES + 1000), "variance {} 4", by_precision),
    ]
    for belief, when, expected in cases:
        assert belief.log_evidence(when.format(side)) == pytest.approx(expected, abs=1e-7), when


def test_evidence_survives_where_the_tail_underflows():
    belief = Proportion().update(500, 200_000)
    assert belief.sf(0.01) == 0
    assert np.exp(belief.log_evidence("proportion > 1%")) == pytest.approx(6.6e-4, rel=0.01)


@pytest.mark.parametrize(("side", "sign"), [(">", 1), ("<", -1)])
def test_the_evidence_on_a_rate_is_monotone_in_count_and_in_exposure(side, sign):
    count, exposure = np.meshgrid(np.r_[0, np.geomspace(0.01, 1e12, 300)], np.geomspace(1e-3, 1e12, 300), indexing="ij")
    evidence = build_model("rate").log_evidence(Counts(count.ravel(), exposure.ravel()), "rate", side, 2.0)
    evidence = sign * evidence.reshape(count.shape)
    rounding = 1e-13 * np.maximum(np.abs(evidence), 1)
    assert (np.diff(evidence, axis=0) >= -rounding[1:]).all()
    assert (np.diff(evidence, axis=1) <= rounding[:, 1:]).all()


def ever_fired(model, when, draw, looks, extent=1.0):
    """The share of runs that ever reach a probability of 0.95, that do so with the guard, and that pass the guard."""
    hypothesis, generator = Hypothesis.parse(when), np.random.default_rng(5)
    statistics, fired = model.statistics.zeros(RUNS), np.zeros((3, RUNS), dtype=bool)
    for _ in range(looks):
        statistics = statistics.merge(model.observe(draw(generator).astype(float), np.full(RUNS, extent)))
        probable = hypothesis.probability(model, statistics) >= 0.95
        evident = hypothesis.log_evidence(model, statistics) >= np.log(20)
        fired |= [probable, probable & evident, evident]
    return fired.mean(axis=1)


AT_THE_LIMIT = [
    ("proportion", {}, "proportion {} 30%", lambda g: g.random(RUNS) < 0.3),
    ("rate", {}, "rate {} 2", lambda g: g.poisson(2, RUNS)),
    ("normal", {"known_sd": 3}, "mean {} 5", lambda g: g.normal(5, 3, RUNS)),
    ("normal", {"known_mean": 5}, "variance {} 9", lambda g: g.normal(5, 3, RUNS)),
    ("normal", {}, "mean {} 5", lambda g: g.normal(5, 1e-4, RUNS)),
    ("normal", {}, "sd {} 3", lambda g: g.normal(1e6, 3, RUNS)),
    ("lognormal", {}, "median {} 1", lambda g: g.lognormal(0, 2, RUNS)),
]


@pytest.mark.parametrize("side", "<>")
@pytest.mark.parametrize(("name", "known", "when", "draw"), AT_THE_LIMIT)
def test_a_stream_at_the_limit_keeps_within_villes_bound(name, known, when, draw, side, record_property):
    bare, _, evident = ever_fired(build_model(name, **known), when.format(side), draw, looks=200)
    record_property("fired", str((bare, evident)))
    assert 0.005 < evident <= 0.05
    assert bare > 0.2


def test_the_prior_alone_cannot_fire_a_healthy_stream(record_property):
    model = build_model("proportion", "uniform")
    bare, guarded, _ = ever_fired(model, "proportion > 1%", lambda g: g.random(RUNS) < 0.001, looks=1000)
    record_property("fired", str((bare, guarded)))
    assert bare == 1
    assert guarded <= 0.005


def test_a_thousand_looks_at_the_limit(record_property):
    model = build_model("proportion")
    bare, guarded, _ = ever_fired(model, "proportion > 1%", lambda g: g.binomial(100, 0.01, RUNS), 1000, extent=100.0)
    record_property("fired", str((bare, guarded)))
    assert bare > 0.3
    assert guarded <= 0.05


def test_a_real_breach_passes_the_guard():
    assert ever_fired(build_model("normal"), "mean > 5", lambda g: g.normal(6, 1, RUNS), looks=60)[1] == 1
