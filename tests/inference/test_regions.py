"""Modes and highest-density regions of awkward shapes, against a search on a fine grid."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from streamer import Normal, Proportion, Rate, UndefinedError


def betas(*pairs, weights=None):
    return Proportion(mixture=[{"alpha": a, "beta": b} for a, b in pairs], weights=weights)


def check_region(belief, laws, weights, level):
    """It holds the level, and no point outside it is denser than any point inside."""
    region = np.array(belief.hpd(level))
    assert_allclose(sum(w * np.diff(law.cdf(region)).sum() for w, law in zip(weights, laws, strict=True)), level, 1e-7)
    x = np.concatenate([law.ppf(np.linspace(1e-4, 1 - 1e-4, 1500)) for law in laws])
    x = x[(x > belief.support()[0] + 1e-290) & (x < belief.support()[1] - 1e-12)]
    density = sum(w * law.pdf(x) for w, law in zip(weights, laws, strict=True))
    inside = ((x[:, None] >= region[:, 0]) & (x[:, None] <= region[:, 1])).any(axis=1)
    assert density[inside].min() >= density[~inside].max(initial=0) * (1 - 1e-6)


def test_a_monotone_density_starts_its_region_at_the_boundary():
    assert_allclose(Proportion().update(0, 10).hpd(), [(0, stats.beta.ppf(0.95, 0.5, 10.5))])
    assert_allclose(Proportion().update(10, 10).hpd(), [(stats.beta.ppf(0.05, 10.5, 0.5), 1)])
    assert_allclose(Rate("uniform").update(0, 2).hpd(), [(0, -np.log(0.05) / 2)])
    assert [Proportion().update(count, 10).mode() for count in (0, 10)] == [0, 1]


def test_a_flat_density_takes_the_central_interval_and_has_no_mode():
    for flat in (Proportion("uniform"), betas((1, 1), (1, 1)), betas((2, 1), (1, 2))):
        assert_allclose(flat.hpd(0.9), [(0.05, 0.95)])
        with pytest.raises(UndefinedError, match="single mode"):
            flat.mode()


SHAPES = [0.3, 0.9, 1, 1 + 1e-9, 1.001, 1.1, 2, 40, 1e5]


@pytest.mark.parametrize("level", [0.01, 0.5, 0.95, 0.9999])
def test_every_shape_of_beta_and_gamma(level):
    for a in SHAPES:
        check_region(Rate(shape=a, rate=2), [stats.gamma(a, scale=0.5)], [1], level)
        check_region(Normal(shape=a, scale=2, known_mean=0), [stats.invgamma(a, scale=2)], [1], level)
        for b in (0.6, 1, 1.001, 3, 1e4):
            check_region(Proportion(alpha=a, beta=b), [stats.beta(a, b)], [1], level)


@pytest.mark.parametrize("seed", range(25))
def test_random_mixtures(seed):
    generator = np.random.default_rng(seed)
    size, level = generator.integers(2, 5), generator.choice([0.3, 0.8, 0.95, 0.999])
    first, second = 10 ** generator.uniform(-0.3, 3, (2, size))
    weights = generator.dirichlet(np.ones(size))
    for model, keys, known, law in [
        (Proportion, ("alpha", "beta"), {}, stats.beta),
        (Rate, ("shape", "rate"), {}, lambda a, b: stats.gamma(a, scale=1 / b)),
        (Normal, ("mean", "sd"), {"known_sd": 1}, stats.norm),
        (Normal, ("shape", "scale"), {"known_mean": 0}, lambda a, b: stats.invgamma(a, scale=b)),
    ]:
        pairs = list(zip(first, second, strict=True))
        belief = model(mixture=[dict(zip(keys, pair, strict=True)) for pair in pairs], weights=weights, **known)
        check_region(belief, [law(*pair) for pair in pairs], weights, level)


def test_separate_peaks_give_separate_intervals():
    belief = Normal(mixture=[{"mean": 0, "sd": 1}, {"mean": 1000, "sd": 1}], known_sd=1)
    z = stats.norm.ppf(0.975)
    assert_allclose(belief.hpd(), [(-z, z), (1000 - z, 1000 + z)], rtol=1e-9)
    with pytest.raises(UndefinedError, match="more than one point"):
        belief.mode()
    assert belief.update(999).mode() == pytest.approx(999.5)


def test_a_discrete_region_is_a_set_of_values():
    belief = Proportion(values=[0.9, 0.1, 0.5, 0.1, 0.3], weights=[35, 25, 4, 25, 11])
    assert belief.hpd(0.8) == [(0.1, 0.1), (0.9, 0.9)]
    assert belief.hpd(0.95) == [(0.1, 0.1), (0.3, 0.3), (0.9, 0.9)]
    assert (belief.mode(), belief.median(), belief.interval(), belief.support()) == (0.1, 0.1, (0.1, 0.9), (0.1, 0.9))
    chances = [belief.probability(f"proportion {form}") for form in ("< 30%", "> 30%", "between 30% and 50%")]
    assert_allclose(chances, [0.5, 0.39, 0.15])
