"""What holds for every registered family, under every kind of prior that it takes."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate

from streamer import Belief
from streamer.inference import build_model
from streamer.inference.families import FAMILIES
from streamer.inference.families.base import SimpleFamily

KNOWN = 1.5


def priors(family):
    first, second = ({key: start + step for step, key in enumerate(family.conjugate.keys)} for start in (2.5, 6))
    if issubclass(family, SimpleFamily):
        yield "quantiles", {"quantiles": {0.5: 0.3, 0.9: 0.5}}
        yield "discrete", {"values": np.linspace(0.05, 0.95, 19).tolist()}
    yield "conjugate", first
    yield "mixture", {"mixture": [first, second], "weights": [2, 1]}
    yield "jeffreys", "jeffreys"
    yield "uniform", "uniform"


def cases(*kinds):
    return pytest.mark.parametrize(
        "config",
        [
            pytest.param(
                (family.name, prior, {family.known: KNOWN} if family.known else {}), id=f"{family.__name__}-{kind}"
            )
            for family in FAMILIES
            for kind, prior in priors(family)
            if not kinds or kind in kinds
        ],
    )


def belief_of(config):
    name, prior, known = config
    return Belief(name, prior, **known)


def model_of(config):
    name, prior, known = config
    return build_model(name, prior, **known)


def sample(config, size, seed=1):
    """Values that the family can produce, drawn from the predictive of its conjugate prior."""
    name, _, known = config
    source = Belief(name, dict(priors(type(model_of(config).family)))["conjugate"], **known)
    return source.predict().rvs(size, random_state=seed)


def figures(belief):
    return [belief.median(), *belief.interval(), *np.ravel(belief.hpd())]


@cases()
def test_batches_and_order_do_not_matter(config):
    prior, values = belief_of(config), sample(config, 40)
    for pieces in (2, 40):
        belief = prior
        for batch in np.array_split(np.random.default_rng(pieces).permutation(values), pieces):
            belief = belief.update(batch)
        assert_allclose(figures(belief), figures(prior.update(values)), rtol=1e-9)


@cases()
def test_a_posterior_serves_as_the_next_prior(config):
    name, _, known = config
    values = sample(config, 30)
    halfway = belief_of(config).update(values[:15])
    record = halfway.summary()["posterior"]
    for restarted in (Belief(name, halfway, **known), Belief(name, record, **known)):
        assert_allclose(figures(restarted.update(values[15:])), figures(halfway.update(values[15:])), rtol=1e-9)


@cases()
def test_streams_in_an_array_do_not_affect_each_other(config):
    prior, rows = belief_of(config), sample(config, (4, 12))
    by_number = prior.update(rows.T.ravel(), stream=np.tile(np.arange(4), 12))
    for together in (prior.update(rows), by_number):
        for slot, row in enumerate(rows):
            alone = prior.update(row)
            assert_allclose(figures(together[slot]), figures(alone), rtol=1e-9)
            assert_allclose(together.hpd()[slot], alone.hpd(), rtol=1e-9)
            assert_allclose(together.predict(3).ppf(0.9)[slot], alone.predict(3).ppf(0.9), rtol=1e-9)


@cases("conjugate", "mixture", "discrete")
def test_the_marginal_likelihood_of_one_value_is_its_prior_predictive(config):
    prior = belief_of(config)
    for value in sample(config, 5):
        assert prior.update(value).log_marginal_likelihood() == pytest.approx(prior.predict().logpdf(value), rel=1e-10)


@cases("conjugate", "mixture", "jeffreys")
def test_density_tails_and_quantiles_agree(config):
    belief = belief_of(config).update(sample(config, 12))
    for law in map(belief.about, belief.quantities):
        lower, upper = law.interval(0.8)
        assert_allclose([law.cdf(lower), law.sf(upper), law.cdf(law.median())], [0.1, 0.1, 0.5], rtol=1e-9)
        assert integrate.fixed_quad(law.pdf, lower, upper, n=200)[0] == pytest.approx(0.8, rel=1e-8)
        assert sum(law.cdf(end) - law.cdf(start) for start, end in law.hpd(0.8)) == pytest.approx(0.8, rel=1e-9)


@cases("conjugate", "mixture")
def test_moments_and_mode_follow_from_the_density(config):
    belief = belief_of(config).update(sample(config, 40))
    for law in map(belief.about, belief.quantities):
        if np.isinf(law.mean()):
            assert law.mode() > 0
            continue
        x = np.linspace(*law.interval(1 - 1e-14), 20_001)
        assert np.trapezoid(x * law.pdf(x), x) == pytest.approx(law.mean(), rel=1e-7)
        assert np.trapezoid((x - law.mean()) ** 2 * law.pdf(x), x) == pytest.approx(law.var(), rel=1e-6)
        assert law.pdf(law.mode()) >= law.pdf(x).max() * (1 - 1e-12)


@cases()
def test_the_forms_of_a_hypothesis_add_up(config):
    belief = belief_of(config).update(sample(config, 12))
    for quantity in belief.quantities:
        low, high = belief.about(quantity).interval(0.6)
        high += 1e-9 * (low == high)
        forms = (f"< {low}", f"between {low} and {high}", f"> {high}", f"not between {low} and {high}")
        below, inside, above, outside = (belief.probability(f"{quantity} {form}") for form in forms)
        assert_allclose([below + inside + above, inside + outside], 1, rtol=1e-12)
        assert inside >= 0.6 - 1e-9


@cases()
def test_the_service_gets_no_warning_and_strict_json_from_any_statistics(config):
    model = model_of(config)
    values = sample(config, 9)
    values[1:3] = values[1]
    base = model.observe(values, np.ones(9)).pooled(np.array([1, 2, 2, 3, 3, 3, 3, 3, 3]), 4)
    weights = (0, 1e-320, 1e-160, 1e-9, 0.17, 0.51, 1, 1e6, 1e12)
    statistics = model.statistics.concatenate([base.scaled(weight) for weight in weights])
    summaries = model.summarise(statistics, 0.95, 5)
    json.dumps(summaries, allow_nan=False)
    improper = np.array([summary["posterior"] is None for summary in summaries])
    assert all(summary["hpd"] for summary in summaries[4 * weights.index(1e-9) :] if summary["posterior"])
    assert len({tuple(summary) for summary in summaries}) == 1
    for quantity in model.quantities:
        for side in "<>":
            assert (np.isnan(model.tail(statistics, quantity, side, 0.4)) == improper).all()
            evidence = model.log_evidence(statistics, quantity, side, 0.4)
            assert np.isfinite(evidence).all()
            assert_allclose(evidence[~statistics.has_evidence], 0, atol=1e-15)
        assert np.isnan(model.estimate(statistics, quantity, 0.95).lower[improper]).all()
        assert (np.isnan(model.log_bayes_factor(statistics, quantity, 0.4)) != model.prior.proper).all()


@cases()
def test_no_streams_give_empty_answers(config):
    model = model_of(config)
    none, quantity = model.statistics.zeros(0), model.quantities[0]
    assert model.summarise(none, 0.95, 5) == []
    assert not any(faulty.size for faulty, _ in model.faults(np.zeros(0), np.zeros(0)))
    answers = [model.tail(none, quantity, ">", 0.4), model.log_evidence(none, quantity, "<", 0.4)]
    answers += [model.log_bayes_factor(none, quantity, 0.4), *model.estimate(none, quantity, 0.95)]
    assert {answer.shape for answer in answers} == {(0,)}


@cases("jeffreys", "discrete")
def test_many_streams_keep_their_order_across_blocks(config):
    model = model_of(config)
    base = model.observe(sample(config, 12), np.ones(12)).pooled(np.repeat([0, 2], 6), 3)
    many, quantity = base[np.arange(18_000) % 3], model.quantities[0]
    assert_allclose(model.tail(many, quantity, ">", 0.4), np.tile(model.tail(base, quantity, ">", 0.4), 6000))
    medians = [[summary["median"] for summary in model.summarise(part, 0.9, None)] for part in (many, base)]
    assert medians[0] == medians[1] * 6000
