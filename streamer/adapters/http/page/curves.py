"""Priors and posteriors as points to draw."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from streamer.arrays import Floats
from streamer.engine.judge.records import Record
from streamer.inference import bayes
from streamer.inference.conjugate_model import ConjugateModel, quietly
from streamer.inference.distributions.base import Distribution
from streamer.inference.distributions.mixture import Discrete
from streamer.inference.model import Model
from streamer.inference.numerics.elementwise import plain
from streamer.inference.statistics import Statistics

_POINTS = 120
_MOST_WIDTHS = 4
"""How far the view may stretch for the sake of the prior or a limit, in widths of the posteriors."""


@quietly
def curves(
    model: Model[Any],
    quantity: str,
    statistics: Mapping[str, Statistics],
    limits: Sequence[float] = (),
    *,
    with_prior: bool,
) -> Record | None:
    """Densities over one `x`, for statistics of one slot each. An improper law has none."""
    model = cast(ConjugateModel[Any], model)
    laws = {name: model.posterior(each).flattened((1,)) for name, each in statistics.items()}
    posteriors = {name: bayes.marginal(model.family, law, quantity) for name, law in laws.items() if law.proper.all()}
    has_prior = with_prior and model.prior.proper.all()
    prior = bayes.marginal(model.family, model.prior, quantity).flattened(()) if has_prior else None
    if not posteriors:
        return None
    if isinstance(prior, Discrete):
        x = np.unique(prior.components.value)
    else:
        x = _grid(list(posteriors.values()), [*limits, *(_span(prior) if prior else ())])
    return {
        "x": plain(x),
        "is_discrete": isinstance(prior, Discrete),
        "prior": prior and _heights(prior, x),
        "posteriors": [{"name": name, "y": _heights(law, x)} for name, law in posteriors.items()],
    }


def _heights(law: Distribution, x: Floats) -> list[float | None]:
    return plain(np.exp(law.log_density(x)))


def _span(law: Distribution) -> Floats:
    """Nearly all of the mass, but not the length of a heavy tail."""
    lower, upper = law.interval(0.8)
    return np.clip(law.interval(0.9995), 2 * lower - upper, 2 * upper - lower).ravel()


def _grid(posteriors: list[Distribution], landmarks: list[float]) -> Floats:
    """Each posterior gets points of its own, so that a narrow one keeps its shape."""
    spans = np.array([_span(law) for law in posteriors])
    lower, upper = spans.min(), spans.max()
    reach = _MOST_WIDTHS * (upper - lower)
    ends = [lower, upper, *(each for each in landmarks if lower - reach <= each <= upper + reach)]
    margin = np.ptp(ends) / 10
    whole = np.linspace(min(ends) - margin, max(ends) + margin, _POINTS)
    x = np.unique([whole, *(np.linspace(start, end, _POINTS) for start, end in spans)])
    start, end = posteriors[0].support
    return np.asarray(x[(x > start) & (x < end)])
