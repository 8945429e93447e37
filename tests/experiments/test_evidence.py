import mpmath as mp
import numpy as np
import pytest

from benchmarks.experiments.simulate import assign, conversions, counts, measurements, play, revenue
from streamer.experiments.verdicts import likelihoods
from streamer.experiments.verdicts.evidence import ANY_EFFECT, EFFECTS, USUAL_LIFT, log_evidence
from streamer.experiments.verdicts.samples import Pair, Sample
from streamer.experiments.verdicts.traffic import is_mismatched


def pair(control, treatment):
    arms = (Sample(*np.atleast_1d(*np.broadcast_arrays(*arm, 0.0)[:3])) for arm in (control, treatment))
    return Pair(*arms, np.ones(1))


@pytest.mark.parametrize(
    ("control", "treatment", "side", "expected", "within"),
    [
        ((1000, 0), (1000, 0.01), 1, 52.60186938, 1e-7),
        ((44700, 8502 / 44700), (45489, 8279 / 45489), -1, 21.687, 1e-3),
    ],
)
def test_binomial_evidence_has_its_reference_values(control, treatment, side, expected, within):
    evidence = log_evidence(likelihoods.Binomial(), pair(control, treatment), 0.0, side, ANY_EFFECT)
    assert np.exp(evidence[0]) == pytest.approx(expected, abs=within)


@pytest.mark.parametrize(("shift", "side"), [(0.0, 1), (0.2, -1), (-0.1, 1)])
def test_poisson_evidence_averages_one_at_its_boundary(shift, side):
    events, share = np.arange(31), 2 * (1 + shift) / (5 + 2 * (1 + shift))
    chances = [float(mp.binomial(30, k) * share**k * (1 - share) ** (30 - k)) for k in range(31)]
    evidence = log_evidence(
        likelihoods.Poisson(), pair((5, (30 - events) / 5), (2, events / 2)), shift, side, USUAL_LIFT
    )
    assert np.exp(evidence) @ chances == pytest.approx(1)


def test_variance_evidence_averages_one_at_its_boundary():
    def weighed(share):
        arms = pair((6, 1.1**-1 * float(1 - share) / 6), (8, float(share) / 8))
        evidence = log_evidence(likelihoods.Variance(0), arms, 0.1, 1, ANY_EFFECT)[0]
        return mp.exp(evidence) * share**3 * (1 - share) ** 2 / mp.beta(4, 3)

    assert float(mp.quad(weighed, [0, 0.5, 0.9, 0.99, 1], method="gauss-legendre")) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize(
    "likelihood",
    [
        likelihoods.Binomial(),
        likelihoods.Poisson(),
        likelihoods.Mean(),
        likelihoods.MeanOfLogarithms(),
        likelihoods.MeanWithKnownSd(0.3),
        likelihoods.Variance(0),
    ],
    ids=lambda likelihood: type(likelihood).__name__,
)
@pytest.mark.parametrize(("shift", "side"), [(0.0, 1), (0.2, -1)])
def test_no_effect_beats_the_peak(likelihood, shift, side):
    rng = np.random.default_rng(0)
    arms = pair(*((rng.integers(10, 500, 300), rng.random(300), rng.random(300)) for _ in range(2)))
    ratios = likelihood.log_ratios(arms, shift, side * EFFECTS[:, None])
    assert (ratios <= likelihood.peak(arms, shift, side) + 1e-9).all()


def test_an_empty_arm_is_a_mismatch_after_45_subjects():
    assert is_mismatched(np.array([[44.0, 0], [45, 0]]), np.ones(2)).tolist() == [False, True]


def winners(simulate, runs=150, **keys):
    rng = np.random.default_rng(8)
    return np.mean([any(after == "winner" for *_, after in play(simulate(rng), **keys)) for _ in range(runs)])


def ramp(rng):
    return assign(rng, 200, np.repeat([[95, 5], [50, 50]], 100, axis=0))


DRIFT = np.linspace(1, 2, 200)[:, None]
TRAPS = {
    "overdispersed": (lambda rng: counts(rng, assign(rng, 100, [1, 1], 500), 0.5, 3), {"dispersion": 1}),
    "drifting proportion": (lambda rng: conversions(rng, ramp(rng), 0.1 * DRIFT), {"is_timed": False}),
    "drifting rate": (lambda rng: counts(rng, ramp(rng), DRIFT), {"is_timed": False}),
    "drifting mean": (lambda rng: measurements(rng, ramp(rng), 100 * DRIFT, 10), {"is_timed": False}),
}


@pytest.mark.parametrize("name", TRAPS)
def test_equal_arms_seldom_win_where_the_textbook_is_fooled(name):
    simulate, textbook = TRAPS[name]
    assert winners(simulate) <= 0.05
    assert winners(simulate, runs=40, **textbook) > 0.25


def test_unequal_tails_seldom_win():
    assert winners(lambda rng: revenue(rng, assign(rng, 100, [1, 1], 300), 0.1, [1, 1.5])) <= 0.05


def test_real_effects_are_found_through_noise_and_drift():
    assert winners(lambda rng: counts(rng, ramp(rng), DRIFT * [1, 1.2], 3), runs=20) == 1
    assert winners(lambda rng: revenue(rng, ramp(rng), 0.3, [1, 1], DRIFT * [1, 1.4]), runs=20) == 1
