"""The figures of hard cases beside mpmath's, which share no code with them."""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import mpmath as mp
import numpy as np

from streamer.experiments import Figures
from streamer.inference import build_model
from streamer.inference.statistics import Counts, Moments

DIGITS = 30


class Case(NamedTuple):
    model: str
    arms: tuple
    """(count, extent), or (weight, mean, squares)."""
    better: str = "higher"
    prior: float = 0.5
    """Each shape of a count's prior."""


CASES = {
    "cookie_cats, day 7": Case("proportion", ((8502, 44700), (8279, 45489))),
    "no events": Case("proportion", ((0, 1000), (0, 30))),
    "no events against ten": Case("proportion", ((0, 1000), (10, 1000)), "lower"),
    "one subject each": Case("proportion", ((0, 1), (1, 1))),
    "nothing but successes": Case("proportion", ((10**6, 10**6), (999, 1000))),
    "a billion each": Case("proportion", ((10**8, 10**9), (10**8 + 20_000, 10**9))),
    "a billion, three events": Case("proportion", ((0, 10**9), (3, 10**9))),
    "a billion against ten": Case("proportion", ((10**8, 10**9), (2, 10))),
    "four arms": Case("proportion", ((10, 100), (1200, 10_000), (0, 3), (130_000, 10**6)), "lower"),
    "a prior of 0.01 and no events": Case("proportion", ((0, 10), (1, 10)), prior=0.01),
    "rate, no events": Case("rate", ((0, 5), (0, 0.001))),
    "rate, a billion events": Case("rate", ((10**9, 1000), (10**9 + 50_000, 1000))),
    "rate, a million times apart": Case("rate", ((1000, 10**6), (1000, 1)), "lower"),
    "normal, three values each": Case("normal", ((3, 10, 2), (3, 11, 8))),
    "normal, a billion against five": Case("normal", ((10**9, 10, 4e9), (5, 11, 16))),
    "normal, means near a billion": Case("normal", ((10**6, 1e9, 1e6), (10**6, 1e9 + 2**-9, 1e6))),
}


class Arm(NamedTuple):
    """On an axis y: the density, the value at y, the y of a value, and a centre and scale."""

    density: object
    value: object
    place: object
    centre: object
    scale: object


def _arm(case, totals):
    first, second, *rest = map(mp.mpf, totals)
    if case.model == "proportion":
        a, b = first + case.prior, second - first + case.prior
        norm = mp.loggamma(a + b) - mp.loggamma(a) - mp.loggamma(b)
        return Arm(
            lambda y: mp.exp(norm + a * y - (a + b) * mp.log1p(mp.exp(y))),
            lambda y: 1 / (1 + mp.exp(-y)),
            lambda x: mp.log(x / (1 - x)) if x < 1 else mp.inf,
            mp.log((a + 1) / (b + 1)),
            mp.sqrt(1 / (a + 1) + 1 / (b + 1)),
        )
    if case.model == "rate":
        a = first + case.prior
        norm = a * mp.log(second) - mp.loggamma(a)
        return Arm(
            lambda y: mp.exp(norm + a * y - second * mp.exp(y)) if y < 100 else mp.mpf(0),
            lambda y: mp.exp(min(y, 100)),
            mp.log,
            mp.log((a + 1) / second),
            1 / mp.sqrt(a + 1),
        )
    df, scale = first - 1, mp.sqrt(rest[0] / first / (first - 1))
    norm = mp.exp(mp.loggamma((df + 1) / 2) - mp.loggamma(df / 2)) / mp.sqrt(df * mp.pi) / scale
    return Arm(
        lambda y: norm * (1 + ((y - second) / scale) ** 2 / df) ** (-(df + 1) / 2), mp.mpf, mp.mpf, second, scale
    )


@cache
def _rule(order=20):
    """Fejér's rule on [0, 1], with the weights that integrate from 0 up to each node."""
    angles = [mp.pi * (order - k - mp.mpf(0.5)) / order for k in range(order)]

    def up_to(end):
        turn = mp.acos(end)
        areas = [end + 1, (end**2 - 1) / 2]
        areas += [
            (mp.cos((j + 1) * turn) / (j + 1) - mp.cos((j - 1) * turn) / (j - 1)) / 2 - (-1) ** j / mp.mpf(j * j - 1)
            for j in range(2, order)
        ]
        return [(sum(area * mp.cos(j * t) for j, area in enumerate(areas)) - areas[0] / 2) / order for t in angles]

    return [(mp.cos(t) + 1) / 2 for t in angles], up_to(mp.mpf(1)), [up_to(mp.cos(t)) for t in angles]


def _breaks(case, arm):
    doublings = 44 if case.model == "normal" else 6 if case.prior >= 0.5 else 11
    steps = [0.6, 1.4, 2.5, 4, 6] + [9 * 2**k for k in range(doublings - 1)]
    return [arm.centre + sign * step * arm.scale for step in steps for sign in (-1, 1)]


def _on_grid(densities, breaks):
    """The nodes, their weights, and for each density its values and running integral."""
    nodes, weights, partial = _rule()
    breaks = sorted(breaks)
    ys, ws, values, running = [], [], [[] for _ in densities], [[] for _ in densities]
    totals = [mp.mpf(0)] * len(densities)
    for start, end in pairwise(breaks):
        width = end - start
        here = [start + width * node for node in nodes]
        ys += here
        ws += [width * weight for weight in weights]
        for index, density in enumerate(densities):
            heights = [density(y) for y in here]
            values[index] += heights
            running[index] += [totals[index] + width * mp.fdot(row, heights) for row in partial]
            totals[index] += width * mp.fdot(weights, heights)
    return ys, ws, values, running


def exact_ranking(case):
    """Each arm's P(best) and its loss, as E[best] − E[arm]."""
    arms, sign = [_arm(case, totals) for totals in case.arms], 1 if case.better == "higher" else -1
    ys, ws, values, below = _on_grid([arm.density for arm in arms], [y for arm in arms for y in _breaks(case, arm)])
    behind = below if sign > 0 else [[1 - each for each in column] for column in below]
    xs = [arms[0].value(y) - arms[0].value(arms[0].centre) for y in ys]
    masses = [[w * f for w, f in zip(ws, column, strict=True)] for column in values]
    wins = [
        [mp.fprod(row) for row in zip(mass, *behind[:index], *behind[index + 1 :], strict=True)]
        for index, mass in enumerate(masses)
    ]
    best = sum(mp.fdot(win, xs) for win in wins)
    return [mp.fsum(win) for win in wins], [sign * (best - mp.fdot(mass, xs)) for mass in masses]


def exact_lift_below(case, lift):
    """P(the second arm's lift ≤ `lift`)."""
    control, treatment = (_arm(case, totals) for totals in case.arms[:2])
    lift = mp.mpf(lift)
    if case.model == "normal":
        return _signed_lift_below(case, control, treatment, lift)
    outer, inner, factor = (control, treatment, 1 + lift) if lift <= 0 else (treatment, control, 1 / (1 + lift))
    is_logit = case.model == "proportion"

    def scaled_density(y):
        x = outer.value(y)
        stretch = (1 - x) / (1 - factor * x) if is_logit else 1
        return inner.density(inner.place(factor * x)) * stretch if stretch else mp.mpf(0)

    met = [outer.place(inner.value(y) / factor) for y in _breaks(case, inner)]
    breaks = _breaks(case, outer) + [y for y in met if mp.isfinite(y)]
    _, ws, values, below = _on_grid([outer.density, scaled_density], breaks)
    chance = mp.fsum(w * f * share for w, f, share in zip(ws, values[0], below[1], strict=True))
    return chance if lift <= 0 else 1 - chance


def _signed_lift_below(case, control, treatment, lift):
    """The lift of these cases' quantiles is within ±100%, so x + lift·|x| rises with x."""
    assert abs(lift) < 1

    def scaled_density(x):
        return treatment.density(x + lift * abs(x)) * (1 + lift * mp.sign(x))

    met = [y / (1 + lift * mp.sign(y)) for y in _breaks(case, treatment)]
    _, ws, values, below = _on_grid([control.density, scaled_density], [*_breaks(case, control), *met, mp.mpf(0)])
    return mp.fsum(w * f * share for w, f, share in zip(ws, values[0], below[1], strict=True))


def figures_of(case):
    shapes = {"alpha": case.prior, "beta": case.prior}
    model = build_model(case.model, "jeffreys" if case.prior == 0.5 else shapes)
    columns = np.array(case.arms, float).T[:, None]
    return Figures(model, (Moments if case.model == "normal" else Counts)(*columns), case.better)


@mp.workdps(DIGITS)
def errors(case):
    """The worst absolute error in P(best), relative error in a loss, and error in a lift quantile's probability."""
    figures = figures_of(case)
    best, loss = exact_ranking(case)
    # A loss that is next to nothing is measured against the spread of the arms.
    least = 1e-9 * float(np.ptp(figures.interval))
    lifts = zip(figures.lift[0, 1], (0.5, 0.025, 0.975), strict=True)
    return (
        max(float(abs(ours - exact)) for ours, exact in zip(figures.ranking.probability_best[0], best, strict=True)),
        max(
            float(abs(ours - exact) / max(exact, least))
            for ours, exact in zip(figures.ranking.expected_loss[0], loss, strict=True)
        ),
        max(float(abs(exact_lift_below(case, lift) - level)) for lift, level in lifts),
    )


def accuracy(_seed, _runs):
    yield "case", "P(best)", "loss, relative", "lift quantiles, as probabilities"
    for name, case in CASES.items():
        yield name, *(f"{error:.0e}" for error in errors(case))
