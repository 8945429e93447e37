"""The delay beside that of a CUSUM that is told the level after the change, which no detector can beat by much."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse, stats
from scipy.sparse.linalg import spsolve

from benchmarks.detection import engine
from benchmarks.detection.traffic import binomial, poisson

STEP_SECONDS = 10
STEPS_PER_PROMISE = 30 * 86400 // STEP_SECONDS
LIMIT = 0.01
_GRID = 50
"""The Markov chain's states are this many to the count that a step expects."""


class Setting(NamedTuple):
    trials: int | None
    """None for a Poisson stream."""
    expected: float
    """Events a step at the limit."""
    factor: float

    def law(self, level):
        return stats.binom(self.trials, LIMIT * level) if self.trials else stats.poisson(self.expected * level)

    @property
    def allowance(self):
        """In grid units: the log likelihood ratio of a step is proportional to its count less this."""
        none, one = self.law(self.factor).logpmf([0, 1]) - self.law(1).logpmf([0, 1])
        return round(-none / (one - none) * self.grid)

    @property
    def grid(self):
        return round(_GRID / self.expected)


def run_length(setting, bar):
    """The mean steps to a false alarm at the limit, from the CUSUM's Markov chain."""
    counts = np.arange(int(setting.law(1).isf(1e-14)) + 1)
    source, count = (each.ravel() for each in np.meshgrid(np.arange(bar), counts))
    target = np.maximum(source + count * setting.grid - setting.allowance, 0)
    stays = target < bar
    chances = setting.law(1).pmf(counts)[count[stays]]
    moves = sparse.csc_array((chances, (source[stays], target[stays])), (bar, bar))
    return spsolve(sparse.eye_array(bar, format="csc") - moves, np.ones(bar))[0]


def lowest_bar(setting, promise):
    low, high = 0, setting.grid
    while run_length(setting, high) < promise:
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if run_length(setting, middle) < promise else (low, middle)
    return high


def cusum_delays(setting, bar, counts, onset):
    total, delays, allowance = np.zeros(len(counts)), np.full(len(counts), np.inf), setting.allowance
    for step in range(max(onset - 500, 0), counts.shape[1]):
        total = np.maximum(total + counts[:, step] * setting.grid - allowance, 0)
        if step >= onset:
            delays[(total >= bar) & np.isinf(delays)] = step - onset + 1
        total[total >= bar] = 0
    return delays


def both_delays(setting, bar, random, history, streams=1000):
    """Ours and the CUSUM's, on the same jumps from half the limit. Onsets are spread over 64 steps."""
    metric, when, draw = (
        (engine.PROPORTION, f"proportion > {LIMIT}", binomial(LIMIT, setting.trials))
        if setting.trials
        else (engine.rate(f"{STEP_SECONDS}s"), f"rate > {setting.expected}", poisson(setting.expected))
    )
    after, shifts = 20 + math.ceil(120 / setting.expected), random.integers(64, size=streams)
    columns = draw(random, np.where(np.arange(history + after + 64) < history + shifts[:, None], 0.5, setting.factor))
    alerts = engine.play(engine.configure(metric, when, f"{STEP_SECONDS}s"), columns)
    aligned = np.take_along_axis(columns[0], shifts[:, None] + np.arange(history + after), axis=1)
    return engine.delays(alerts, history + shifts, streams), cusum_delays(setting, bar, aligned, history)


SETTINGS = [
    Setting(trials, expected, factor)
    for trials, expected in [(10, 0.1), (100, 1), (1000, 10), (None, 0.1), (None, 1), (None, 10)]
    for factor in (2, 5)
]


def cusum_table(random):
    yield (
        "stream",
        "events a step at the limit",
        "breach",
        "after an hour",
        "after a day",
        "ratio of means, after a day",
    )
    for setting in SETTINGS:
        bar = lowest_bar(setting, STEPS_PER_PROMISE)
        hour, day = (both_delays(setting, bar, random, seconds // STEP_SECONDS) for seconds in (3600, 86400))
        cells = [f"{ours:g} / {told:g} = {ours / told:.2f}" for ours, told in np.median([hour, day], axis=2)]
        model = "binomial" if setting.trials else "Poisson"
        yield model, setting.expected, f"{setting.factor}×", *cells, f"{day[0].mean() / day[1].mean():.2f}"
