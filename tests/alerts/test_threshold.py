"""The textbook threshold rule, beside a step-by-step version that integrates its Bayes factors numerically."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp, xlog1py, xlogy

from benchmarks.detection import engine, traffic
from tests.alerts import rig

HALF_LIFE, STEPS = 8, 300
SLICES = (np.arange(4000) + 0.5) / 4000


class Rate:
    metric, is_clocked, draw, scale = engine.rate(), True, staticmethod(traffic.poisson(2)), 2.0

    def posterior(self, count, extent):
        return stats.gamma(0.5 + count, scale=1 / extent)

    def mixing(self, limit):
        return stats.expon(scale=limit)

    def log_likelihood(self, value, count, extent):
        return xlogy(count, value) - value * extent


class Proportion:
    metric, is_clocked, draw, scale = engine.PROPORTION, False, staticmethod(traffic.binomial(0.05, 40)), 0.05

    def posterior(self, count, extent):
        return stats.beta(0.5 + count, 0.5 + extent - count)

    def mixing(self, limit):
        return stats.beta(1, 1 / limit - 1)

    def log_likelihood(self, value, count, extent):
        return xlogy(count, value) + xlog1py(extent - count, -value)


def bayes_factor(model, limit, is_above, count, extent):
    mixing = model.mixing(limit)
    values = mixing.isf(SLICES * mixing.sf(limit)) if is_above else mixing.ppf(SLICES * mixing.cdf(limit))
    fits = model.log_likelihood(values, count[:, None], extent[:, None])
    return np.exp(np.minimum(logsumexp(fits, axis=1) - model.log_likelihood(limit, count, extent), 100)) / len(SLICES)


def weigh(model, form, count, extent):
    """The probability and the evidence of the hypothesis, after each step."""
    low, high, posterior = 0.5 * model.scale, 3 * model.scale, model.posterior(count, extent)

    def factor(limit, is_above):
        return bayes_factor(model, limit, is_above, count, extent)

    if form == ">":
        return posterior.sf(high), factor(high, True)
    if form == "<":
        return posterior.cdf(low), factor(low, False)
    if form == "between":
        return posterior.cdf(high) - posterior.cdf(low), np.minimum(factor(low, True), factor(high, False))
    return posterior.cdf(low) + posterior.sf(high), (factor(low, False) + factor(high, True)) / 2


def remembered(model, counts, extents):
    """The steps that are evidence, and the discounted sums after each."""
    born, count, extent, rows = np.flatnonzero(counts if model.is_clocked else extents)[0], 0.0, 0.0, []
    for step in range(born + model.is_clocked, len(counts)):
        added = 1 if model.is_clocked else extents[step]
        count, extent = count * 0.5 ** (1 / HALF_LIFE) + counts[step], extent * 0.5 ** (1 / HALF_LIFE) + added
        if added:
            rows.append((step, count, extent))
    return np.array(rows).T


def naive(model, form, counts, extents, hold, resolve_below, guard):
    steps, count, extent = remembered(model, counts, extents)
    weighed = dict(zip(steps.astype(int).tolist(), zip(*weigh(model, form, count, extent), strict=True), strict=True))
    is_firing, breached_for, probability, evidence = False, 0, 0.0, 0.0
    for step in range(len(counts)):
        probability, evidence = weighed.get(step, (probability, evidence))
        breached_for = breached_for + 1 if probability >= 0.95 and (evidence >= 20 or not guard) else 0
        if probability <= resolve_below if is_firing else breached_for > hold:
            is_firing = not is_firing
            yield step, is_firing


@pytest.mark.parametrize(("hold", "resolve_below", "guard"), [(0, 0.5, True), (7, 0.2, True), (2, 0.8, False)])
@pytest.mark.parametrize("form", [">", "<", "between", "not between"])
@pytest.mark.parametrize("model", [Rate(), Proportion()], ids=["rate", "proportion"])
def test_it_fires_and_resolves_at_the_steps_of_the_naive_rule(model, form, hold, resolve_below, guard):
    random, low, high = np.random.default_rng(3), 0.5 * model.scale, 3 * model.scale
    limits = {">": f"{high:g}", "<": f"{low:g}"}.get(form, f"{low:g} and {high:g}")
    alert = {"kind": "threshold", "when": f"{model.metric['model']} {form} {limits}", "probability": 0.95}
    alert |= {"for": f"{hold}s", "resolve_below": resolve_below, "guard": guard}
    # The bare rule must be the same under `auto`.
    config = engine.configure(
        model.metric | {"half_life": f"{HALF_LIFE}s", "dispersion": 1 if guard else "auto"}, alert
    )
    counts, extents = rig.with_gaps(random, model.draw(random, rig.eventful_levels(random, 4, STEPS, (0.05, 1.6, 6))))
    expected = [
        (stream, *transition)
        for stream in range(4)
        for transition in naive(model, form, counts[stream], extents[stream], hold, resolve_below, guard)
    ]
    assert len(expected) >= 2
    assert rig.transitions(rig.records(config, [counts, extents])) == expected


def test_a_given_dispersion_divides_the_data_behind_the_guard():
    alert = {"kind": "threshold", "when": "proportion > 5%"}
    columns = [np.full((1, 200), 3), np.full((1, 200), 40)]
    steps = np.arange(1.0, 201)
    expected = np.argmax(bayes_factor(Proportion(), 0.05, True, 3 * steps / 4, 40 * steps / 4) >= 100)
    found = rig.records(engine.configure(engine.PROPORTION | {"dispersion": 4}, alert), columns)
    assert rig.transitions(found) == [(0, expected, True)]
