"""Bayes' rule for any family, under a conjugate, mixture or discrete prior."""

from typing import Any

from streamer.arrays import Floats
from streamer.inference.distributions.base import Distribution, Law
from streamer.inference.distributions.mixture import Discrete, Point, Weighted, mixed
from streamer.inference.families.base import Family, SimpleFamily
from streamer.inference.model import S
from streamer.inference.numerics.elementwise import floats, log_sum


def posterior(family: Family[S, Any], prior: Law, statistics: S) -> Law:
    """Improper also where a discrete prior gives the data no probability."""
    if isinstance(prior, Point):
        return prior
    if isinstance(prior, Weighted):
        for_each = _for_each_component(statistics)
        log_weights = prior.log_weights + log_fit(family, prior.components, for_each)
        return type(prior)(posterior(family, prior.components, for_each), normalised(log_weights))
    updated: Law = family.update(prior, statistics)
    return updated


def marginal(family: Family[S, Any], law: Law, quantity: str) -> Distribution:
    if isinstance(law, Discrete):
        return law
    if isinstance(law, Weighted):
        return mixed(family.marginal(law.components, quantity), law.log_weights)
    return family.marginal(law, quantity)


def predictive(family: Family[S, Any], law: Law, size: float) -> Distribution:
    if isinstance(law, Weighted):
        return mixed(predictive(family, law.components, size), law.log_weights)
    if isinstance(law, Point) and isinstance(family, SimpleFamily):
        return family.predictive_at(law.value, size)
    return family.predictive(law, size)


def log_fit(family: Family[S, Any], prior: Law, statistics: S) -> Floats:
    """The log marginal likelihood under a proper prior, less the family's data term."""
    if isinstance(prior, Point):
        return family.log_fit_at(prior.value, statistics, family.quantities[0])
    if isinstance(prior, Weighted):
        return prior.log_average(log_fit(family, prior.components, _for_each_component(statistics)))
    return family.log_fit(prior, statistics)


def log_bayes_factor(family: Family[S, Any], prior: Law, statistics: S, quantity: str, null: float) -> Floats:
    """For a proper prior against `quantity = null`. Any other unknown keeps the prior that it has given the null."""
    point = floats(null)
    if isinstance(prior, Discrete):
        return log_fit(family, prior, statistics) - family.log_fit_at(point, statistics, quantity)
    # The Savage–Dickey ratio.
    after = marginal(family, posterior(family, prior, statistics), quantity)
    return marginal(family, prior, quantity).log_density(point) - after.log_density(point)


def normalised(log_weights: Floats) -> Floats:
    # Taking out the largest first keeps the sum at 1 when the logs are huge.
    shifted = log_weights - log_weights.max(axis=-1, keepdims=True)
    return floats(shifted - log_sum(shifted)[..., None])


def _for_each_component(statistics: S) -> S:
    return type(statistics)(*(column[..., None] for column in statistics.columns))
