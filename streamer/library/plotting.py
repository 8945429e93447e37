"""Prior, likelihood and posterior on one pair of axes."""

from typing import Any

import numpy as np

from streamer.arrays import Floats
from streamer.inference import bayes
from streamer.inference.conjugate_model import ConjugateModel, quietly
from streamer.inference.distributions.base import Distribution
from streamer.inference.distributions.exponentiated import Exponentiated
from streamer.inference.distributions.mixture import Discrete
from streamer.inference.statistics import Statistics

try:
    from matplotlib import pyplot
    from matplotlib.axes import Axes
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("plotting needs matplotlib: pip install 'bayes-streamer[plot]'") from error

_STYLES: dict[str, dict[str, Any]] = {
    "prior": {"color": "0.45", "linestyle": "--"},
    "likelihood (scaled)": {"color": "C1", "linestyle": ":"},
    "posterior": {"color": "C0", "linestyle": "-"},
}
_POINTS = 400
_MOST_WIDTHS = 6
"""How far the view may stretch for the prior's sake, in widths of the posterior."""


@quietly
def draw(model: ConjugateModel[Any], statistics: Statistics, quantity: str, axes: Axes | None) -> Axes:
    axes = axes or pyplot.subplots(layout="constrained")[1]
    posterior = bayes.marginal(model.family, model.posterior(statistics), quantity)
    prior = bayes.marginal(model.family, model.prior, quantity) if model.prior.proper else None
    if isinstance(posterior, Discrete):
        x = np.unique(posterior.components.value)
    else:
        x = _grid(posterior, prior, _data_alone(model, statistics, quantity))
    curves = {"prior": np.exp(prior.log_density(x))} if prior else {}
    heights = np.exp(posterior.log_density(x))
    if statistics.has_evidence:
        fit = model.family.log_fit_at(x, statistics, quantity)
        curves["likelihood (scaled)"] = _scaled(np.exp(fit - fit[np.isfinite(fit)].max()), x, posterior)
    curves["posterior"] = heights
    (_bars if posterior.is_discrete else _lines)(axes, x, curves, posterior)
    axes.set(xlabel=quantity, ylabel="probability" if posterior.is_discrete else "density")
    axes.legend(title=None if prior else "improper prior", frameon=False)
    return axes


def _data_alone(model: ConjugateModel[Any], statistics: Statistics, quantity: str) -> Distribution | None:
    """A distribution that lies where the likelihood does."""
    law = model.family.update(model.family.jeffreys, statistics)
    return model.family.marginal(law, quantity) if statistics.has_evidence and law.proper else None


def _grid(posterior: Distribution, prior: Distribution | None, data: Distribution | None) -> Floats:
    spans = [_span(posterior), *([_span(data)] if data else [])]
    lower, upper = spans[0]
    if prior:
        reach = _MOST_WIDTHS * (upper - lower)
        spans.append(np.clip(_span(prior), lower - reach, upper + reach))
    whole = np.array([np.min(spans), np.max(spans)])
    x = np.unique([np.linspace(start, end, _POINTS) for start, end in (*spans, whole)])
    return x[(x > posterior.support[0]) & (x < posterior.support[1])]


def _span(law: Distribution) -> Floats:
    """Nearly all of the mass, but not the length of a heavy tail."""
    lower, upper = law.interval(0.8)
    return np.clip(law.interval(0.999), 2 * lower - upper, 2 * upper - lower)


def _scaled(likelihood: Floats, x: Floats, posterior: Distribution) -> Floats:
    return likelihood / (likelihood.sum() if posterior.is_discrete else np.trapezoid(likelihood, x))


def _lines(axes: Axes, x: Floats, curves: dict[str, Floats], posterior: Distribution) -> None:
    for label, heights in curves.items():
        axes.plot(x, heights, label=label, linewidth=2, **_STYLES[label])
    region = posterior.flattened(()).hpd(0.95)[0]
    inside = ((x[:, None] >= region[:, 0]) & (x[:, None] <= region[:, 1])).any(axis=-1)
    name = "95% HPD of the log" if isinstance(posterior, Exponentiated) else "95% HPD"
    axes.fill_between(x, curves["posterior"], where=inside.tolist(), alpha=0.15, linewidth=0, label=name)
    # A pole at the edge would flatten everything else.
    inner = (x > x[0] + np.ptp(x) / 200) & (x < x[-1] - np.ptp(x) / 200)
    top = max(
        heights.max() if 0 < heights.argmax() < x.size - 1 else heights[inner].max() for heights in curves.values()
    )
    axes.set_ylim(0, 1.25 * top)


def _bars(axes: Axes, x: Floats, curves: dict[str, Floats], posterior: Distribution) -> None:
    width = (np.diff(x).min() if x.size > 1 else 1.0) / (len(curves) + 1)
    for place, (label, heights) in enumerate(curves.items()):
        axes.bar(
            x + (place - (len(curves) - 1) / 2) * width, heights, width, label=label, color=_STYLES[label]["color"]
        )
