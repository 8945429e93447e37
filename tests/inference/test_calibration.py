"""Parameters drawn from a proper prior fall in their 95% regions 95% of the time. numpy and scipy draw them."""

import numpy as np
import pytest
from scipy import optimize, stats

from streamer import Lognormal, Normal, Proportion, Rate

RUNS, SIZE = 4000, 6
JOINT = [{"mean": 1, "weight": 0.5, "shape": 3, "scale": 2}, {"mean": -3, "weight": 4, "shape": 1.5, "scale": 0.2}]
VALUES = np.linspace(0.02, 0.98, 49)


def either(generator, first, second):
    return np.where(generator.random(RUNS) < 0.75, first, second)


def mixture(first, second):
    return {"mixture": [first, second], "weights": [3, 1]}


def through_quantiles(law):
    """The scipy distribution of two parameters whose median is 0.3 and whose ninth decile is 0.5."""
    return law(*np.exp(optimize.fsolve(lambda logs: law(*np.exp(logs)).cdf([0.3, 0.5]) - [0.5, 0.9], [0.0, 0.0])))


def joint(generator, prior):
    variance = prior["scale"] / generator.gamma(prior["shape"], size=RUNS)
    return np.array([generator.normal(prior["mean"], np.sqrt(variance / prior["weight"])), variance])


QUANTILES = {"quantiles": {0.5: 0.3, 0.9: 0.5}}
PRIORS = {
    "proportion jeffreys": ("jeffreys", lambda g: g.beta(0.5, 0.5, RUNS)),
    "proportion uniform": ("uniform", lambda g: g.random(RUNS)),
    "proportion conjugate": ({"alpha": 2, "beta": 8}, lambda g: g.beta(2, 8, RUNS)),
    "proportion quantiles": (QUANTILES, lambda g: through_quantiles(stats.beta).rvs(RUNS, g)),
    "proportion discrete": ({"values": VALUES}, lambda g: g.choice(VALUES, RUNS)),
    "proportion mixture": (
        mixture({"alpha": 6, "beta": 30}, {"alpha": 20, "beta": 9}),
        lambda g: either(g, g.beta(6, 30, RUNS), g.beta(20, 9, RUNS)),
    ),
    "rate conjugate": ({"shape": 2, "rate": 0.5}, lambda g: g.gamma(2, 2, RUNS)),
    "rate quantiles": (QUANTILES, lambda g: through_quantiles(lambda a, s: stats.gamma(a, scale=s)).rvs(RUNS, g)),
    "rate discrete": ({"values": VALUES}, lambda g: g.choice(VALUES, RUNS)),
    "rate mixture": (
        mixture({"shape": 0.7, "rate": 2}, {"shape": 40, "rate": 20}),
        lambda g: either(g, g.gamma(0.7, 0.5, RUNS), g.gamma(40, 0.05, RUNS)),
    ),
    "known_sd conjugate": ({"mean": 30, "sd": 5}, lambda g: g.normal(30, 5, RUNS)),
    "known_sd quantiles": (QUANTILES, lambda g: through_quantiles(stats.norm).rvs(RUNS, g)),
    "known_sd discrete": ({"values": VALUES}, lambda g: g.choice(VALUES, RUNS)),
    "known_sd mixture": (
        mixture({"mean": 0, "sd": 0.2}, {"mean": 2, "sd": 0.4}),
        lambda g: either(g, g.normal(0, 0.2, RUNS), g.normal(2, 0.4, RUNS)),
    ),
    "known_mean conjugate": ({"shape": 3, "scale": 8}, lambda g: 8 / g.gamma(3, size=RUNS)),
    "known_mean mixture": (
        mixture({"shape": 30, "scale": 30}, {"shape": 20, "scale": 90}),
        lambda g: either(g, 30 / g.gamma(30, size=RUNS), 90 / g.gamma(20, size=RUNS)),
    ),
    "normal conjugate": (JOINT[0], lambda g: joint(g, JOINT[0])),
    "normal mixture": (mixture(*JOINT), lambda g: either(g, joint(g, JOINT[0]), joint(g, JOINT[1]))),
    "lognormal conjugate": (JOINT[0], lambda g: joint(g, JOINT[0])),
    "lognormal mixture": (mixture(*JOINT), lambda g: either(g, joint(g, JOINT[0]), joint(g, JOINT[1]))),
}


def experiment(model, prior, truth, generator):
    """The posteriors after data drawn at each true value, and the true value of each quantity."""
    noise = generator.normal(size=(SIZE, RUNS))
    match model:
        case "proportion":
            return Proportion(prior).update_totals(generator.binomial(SIZE, truth), SIZE), {"proportion": truth}
        case "rate":
            return Rate(prior).update_totals(generator.poisson(SIZE * truth), SIZE), {"rate": truth}
        case "known_sd":
            return Normal(prior, known_sd=2).update((truth + 2 * noise).T), {"mean": truth}
        case "known_mean":
            belief = Normal(prior, known_mean=2).update((2 + np.sqrt(truth) * noise).T)
            return belief, {"variance": truth, "sd": np.sqrt(truth)}
    mean, variance = truth
    values = (mean + np.sqrt(variance) * noise).T
    if model == "lognormal":
        return Lognormal(prior).update(np.exp(values)), {"median": np.exp(mean)}
    return Normal(prior).update(values), {"mean": mean, "variance": variance, "sd": np.sqrt(variance)}


@pytest.mark.parametrize("name", PRIORS)
def test_coverage(name, record_property):
    (prior, draw), generator = PRIORS[name], np.random.default_rng(list(name.encode()))
    belief, truths = experiment(name.split()[0], prior, draw(generator), generator)
    for quantity, truth in truths.items():
        law = belief.about(quantity)
        for regions in (np.column_stack(law.interval())[:, None].tolist(), law.hpd()):
            hits = [any(a <= x <= b for a, b in region) for x, region in zip(truth, regions, strict=True)]
            promised = held(law, regions) if law.is_discrete else 0.95
            record_property("coverage", str((float(np.mean(hits)), promised)))
            assert promised >= 0.95
            assert np.mean(hits) == pytest.approx(promised, abs=3.5 * np.sqrt(0.95 * 0.05 / RUNS))


def held(law, regions):
    """Whole values cannot add up to exactly 95%, so a discrete region promises the mass that it holds."""
    inside = [[any(a <= value <= b for a, b in region) for region in regions] for value in VALUES]
    return float((law.pmf(VALUES[:, None]) * inside).sum(axis=0).mean())
