import json

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.experiments.accuracy import CASES, errors, figures_of
from streamer.experiments import Figures
from streamer.inference import ModelError, build_model
from streamer.inference.statistics import Counts, Moments


def figures(model, *arms, better="higher", **keys):
    built = build_model(model, **keys)
    return Figures(built, built.statistics(*np.array(arms, float).T[:, None]), better)


@pytest.mark.parametrize("name", CASES)
def test_hard_cases_agree_with_mpmath(name):
    probability, loss, lift = errors(CASES[name])
    assert probability < 1e-9
    assert loss < 1e-7
    # Floats near a billion are a ten-thousandth of that case's standard error apart.
    assert lift < (1e-4 if name == "normal, means near a billion" else 1e-9)


def test_cookie_cats_has_its_published_figures():
    control, treatment = figures_of(CASES["cookie_cats, day 7"]).records()[0]
    assert_allclose([control["estimate"], treatment["estimate"]], [0.1902082727, 0.1820070345], atol=1e-10)
    assert_allclose(control["interval"], [0.1865832407, 0.1938595610], atol=1e-10, rtol=0)
    assert treatment["probability_beats_control"] == pytest.approx(0.0007772485, abs=1e-10)
    assert control["expected_loss"] == pytest.approx(5.477433e-7, rel=1e-6)
    assert treatment["relative_lift"] == pytest.approx(-0.0431182144, abs=1e-10)
    assert_allclose(treatment["relative_lift_interval"], [-0.0688929166, -0.0166350351], atol=1e-10, rtol=0)


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_a_known_sd_gives_the_closed_forms(better):
    ranking = figures("normal", (16, 10, 0), (4, 11, 0), known_sd=2, better=better).ranking
    sd = mp.sqrt(mp.mpf(4) / 16 + 1)
    lead = 1 / sd if better == "higher" else -1 / sd
    assert ranking.probability_best[0, 1] == pytest.approx(float(mp.ncdf(lead)), abs=1e-10)
    assert ranking.expected_loss[0, 0] == pytest.approx(float(sd * (mp.npdf(lead) + lead * mp.ncdf(lead))), rel=1e-9)


def test_variances_about_a_known_mean_have_an_f_ratio():
    result = figures("normal", (6, 0, 12), (9, 1, 30), known_mean=0, better="lower")

    def ratio_below(ratio):
        return float(mp.betainc(3, 4.5, 0, 12 * ratio / (12 * ratio + 39), regularized=True))

    assert result.ranking.probability_beats_control[0, 1] == pytest.approx(ratio_below(1), abs=1e-10)
    assert_allclose([ratio_below(1 + lift) for lift in result.lift[0, 1]], [0.5, 0.025, 0.975], atol=1e-9)
    least = mp.quad(
        lambda x: mp.gammainc(3, 0, 6 / x, regularized=True) * mp.gammainc(4.5, 0, 19.5 / x, regularized=True),
        [0, 1, 3, 10, 100, mp.inf],
    )
    assert result.ranking.expected_loss[0, 0] == pytest.approx(float(3 - least), rel=1e-8)


def test_lognormal_medians_of_two_values_have_a_cauchy_log_ratio():
    result = figures("lognormal", (2, 1, 0.02), (2, 1.5, 0.08))
    assert result.ranking.probability_best[0, 1] == pytest.approx(float(0.5 + mp.atan(0.5 / 0.3) / mp.pi), abs=1e-9)
    expected = [float(mp.expm1(0.5 + 0.3 * mp.tan(mp.pi * (level - 0.5)))) for level in (0.5, 0.025, 0.975)]
    assert_allclose(result.lift[0, 1], expected, rtol=1e-7)
    assert result.records()[0][0]["expected_loss"] is None


def test_a_mixture_prior_averages_its_components():
    parts, arms = [(1, 30), (20, 20)], [(3, 12), (5, 11)]
    result = figures("proportion", *arms, prior={"mixture": [{"alpha": a, "beta": b} for a, b in parts]})

    def posterior(r, n):
        fits = [mp.beta(a + r, b + n - r) / mp.beta(a, b) for a, b in parts]
        return [(fit / sum(fits), a + r, b + n - r) for fit, (a, b) in zip(fits, parts, strict=True)]

    control, treatment = (posterior(*arm) for arm in arms)

    def ratio_below(ratio):
        def integrand(x):
            density = sum(w * x ** (a - 1) * (1 - x) ** (b - 1) / mp.beta(a, b) for w, a, b in control)
            return density * sum(w * mp.betainc(a, b, 0, min(ratio * x, 1), regularized=True) for w, a, b in treatment)

        return float(mp.quad(integrand, sorted({0, 0.3, min(1 / ratio, 1), 1})))

    assert result.ranking.probability_best[0, 0] == pytest.approx(ratio_below(1), abs=1e-9)
    assert ratio_below(1 + result.lift[0, 1, 2]) == pytest.approx(0.975, abs=1e-8)


def test_a_rise_from_a_negative_control_is_a_positive_lift():
    assert figures("normal", (10**6, -10, 1e6), (10**6, -5, 1e6)).lift[0, 1, 0] == pytest.approx(0.5, abs=1e-6)


def test_a_control_that_may_be_zero_has_no_lift():
    assert figures("normal", (20, 0.1, 20), (20, 1, 20)).records()[0][1]["relative_lift"] is None


def test_an_improper_arm_blanks_only_the_figures_that_need_it():
    _, proper, improper = figures("normal", (20, 5, 20), (20, 5, 20), (1, 9, 0)).records()[0]
    assert set(improper.values()) == {None}
    assert proper["probability_best"] is proper["expected_loss"] is None
    assert proper["probability_beats_control"] == pytest.approx(0.5)


@pytest.mark.parametrize("model", ["proportion", "rate", "normal", "lognormal"])
def test_a_wild_batch_gives_what_its_tests_give_alone(model):
    rng = np.random.default_rng(5)
    size = np.floor(10 ** rng.uniform(0.5, 9, (80, 3)))
    counts = Counts(np.floor(size * rng.random(size.shape) ** 8), size)
    moments = Moments(size, rng.normal(1, 2, size.shape), size * 10 ** rng.uniform(-4, 1, size.shape))
    built = build_model(model)
    statistics = counts if built.statistics is Counts else moments
    batch = Figures(built, statistics)
    json.dumps(batch.records(), allow_nan=False)
    assert_allclose(batch.ranking.probability_best.sum(axis=1), 1, atol=1e-8)
    assert (batch.ranking.expected_loss >= 0).all()
    assert model == "normal" or not np.isnan(batch.lift[:, 1:]).any()
    for test in range(0, 80, 8):
        alone = Figures(built, statistics[test : test + 1])
        assert_allclose(alone.ranking.probability_best[0], batch.ranking.probability_best[test], atol=1e-9)
        assert_allclose(alone.lift[0], batch.lift[test], rtol=1e-6)


def test_a_discrete_prior_is_refused():
    with pytest.raises(ModelError, match="conjugate"):
        figures("proportion", (1, 2), (1, 2), prior={"values": [0.1, 0.2]})
