"""Quantiles of the relative lift, (treatment − control)/|control|.

Every argument has a row for each quantile wanted. A curve's rows are pairs, with the control first.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import log_expit, ndtri

from streamer.arrays import Floats, Ints
from streamer.experiments.figures.curves import Curve
from streamer.experiments.figures.panels import panels, running_masses
from streamer.inference.distributions.base import Distribution

_MOST_ITERATIONS = 200
_SETTLED = 1e-6
"""A Newton step of this many standard deviations leaves an error near its square."""
_LANDMARKS = np.array([0.16, 0.5, 0.84])

Cumulative = Callable[[Floats, Ints], tuple[Floats, Floats]]
"""The distribution function and its slope, for some of the rows."""


def positive_lift(pairs: Curve, probability: Floats) -> Floats:
    """For a quantity that is positive: a curve on the axis "value" is that of its logarithm."""
    knots = pairs.knots()
    area, landmarks = _survey(pairs, knots)
    centre, spread = _centre_and_spread(log_expit(landmarks) if pairs.axis == "logit" else landmarks)
    cumulative = partial(_log_ratio_below, pairs, knots, area)
    return np.expm1(_quantile(cumulative, probability, centre[:, 1] - centre[:, 0], np.hypot(*spread.T)))


def signed_lift(pairs: Curve, treatment: Distribution, probability: Floats) -> Floats:
    knots = pairs.knots()
    centre, spread = _centre_and_spread(_survey(pairs, knots)[1])
    size = np.abs(centre[:, 0])
    width = np.hypot(spread[:, 1], spread[:, 0] * centre[:, 1] / size) / size
    cumulative = partial(_signed_lift_below, pairs.mapped(lambda values: values[:, 0]), treatment, knots)
    return _quantile(cumulative, probability, (centre[:, 1] - centre[:, 0]) / size, width)


def _survey(curve: Curve, knots: Floats) -> tuple[Floats, Floats]:
    """Each arm's area, and the nodes next to its median and to one standard deviation either side."""
    y, weights = panels(knots)
    running = (curve.height(y) * weights).cumsum(axis=-1)
    area = running[..., -1:]
    return area, np.take_along_axis(y, (running[..., None, :] < (area * _LANDMARKS)[..., None]).sum(axis=-1), -1)


def _centre_and_spread(landmarks: Floats) -> tuple[Floats, Floats]:
    return landmarks[..., 1], (landmarks[..., 2] - landmarks[..., 0]) / 2


def _log_ratio_below(pairs: Curve, knots: Floats, area: Floats, at: Floats, rows: Ints) -> tuple[Floats, Floats]:
    # One arm is always scaled down to meet the other, since a proportion scaled up would pass 1.
    is_swapped = at > 0
    outer, inner = (rows, is_swapped.astype(np.int64)), (rows, 1 - is_swapped)
    shrink, is_logit = -np.abs(at)[:, None], pairs.axis == "logit"
    met = _logit_unscaled(knots[inner], shrink, knots[outer]) if is_logit else knots[inner] - shrink
    y, weights = panels(np.concatenate([knots[outer], met], axis=-1))
    scaled = shrink - np.logaddexp(-y, np.log(-np.expm1(shrink))) if is_logit else y + shrink
    mass = pairs.mapped(lambda values: values[outer]).height(y) * weights / area[outer]
    density = pairs.mapped(lambda values: values[inner]).height(scaled) / area[inner]
    stretch, pace = (np.exp(scaled - y - shrink), 1 + np.exp(np.minimum(scaled, 600.0))) if is_logit else (1.0, 1.0)
    below = np.vecdot(mass, running_masses(density * stretch * weights)[0])
    return np.where(is_swapped, 1 - below, below), np.vecdot(mass, density * pace)


def _logit_unscaled(knots: Floats, shrink: Floats, others: Floats) -> Floats:
    """The logits that land on `knots` once their proportions are scaled. Where none does, the last of `others`."""
    unscaled = knots - shrink - np.log1p(-np.exp(np.log(-np.expm1(shrink)) + knots - shrink))
    return np.where(np.isfinite(unscaled), unscaled, others.max(axis=-1, keepdims=True))


def _signed_lift_below(
    control: Curve, treatment: Distribution, knots: Floats, at: Floats, rows: Ints
) -> tuple[Floats, Floats]:
    lift, own, other = at[:, None], knots[rows, 0], knots[rows, 1]
    met = np.nan_to_num(np.concatenate([other / (1 + lift), other / (1 - lift), np.zeros_like(lift)], axis=-1))
    met = met.clip(own.min(axis=-1, keepdims=True), own.max(axis=-1, keepdims=True))
    x, weights = panels(np.concatenate([own, met], axis=-1))
    mass = control[rows].height(x) * weights
    mass /= mass.sum(axis=-1, keepdims=True)
    law, level = treatment.mapped(lambda values: values[rows, None]), x + lift * np.abs(x)
    return np.vecdot(mass, law.tail(level, upper=False)), np.vecdot(mass, np.exp(law.log_density(level)) * np.abs(x))


def _quantile(cumulative: Cumulative, probability: Floats, centre: Floats, width: Floats) -> Floats:
    """Newton's method on the normal score, which is nearly linear, kept inside a bracket that it finds as it goes."""
    goal = ndtri(probability)
    at, stride = centre + goal * width, width.copy()
    low, high = np.full(len(at), -np.inf), np.full(len(at), np.inf)
    rows = np.flatnonzero(np.isfinite(at))
    for _ in range(_MOST_ITERATIONS):
        if not len(rows):
            break
        here = at[rows]
        below, slope = cumulative(here, rows)
        is_short, score = below < probability[rows], ndtri(below)
        low[rows], high[rows] = np.where(is_short, here, low[rows]), np.where(is_short, high[rows], here)
        miss = goal[rows] - score
        step = miss * np.exp(-(score**2) / 2) / (np.sqrt(2 * np.pi) * slope)
        stride[rows] *= 2
        is_sound = (here + step >= low[rows]) & (here + step <= high[rows]) & (np.abs(step) <= stride[rows])
        middle = (low[rows] + high[rows]) / 2
        fallback = np.where(np.isfinite(middle), middle, here + np.where(is_short, 1, -1) * stride[rows])
        at[rows] = np.where(is_sound, here + step, fallback)
        rows = rows[~(is_sound & (np.abs(miss) < _SETTLED)) & (at[rows] != here)]
    at[rows] = np.nan
    return at
