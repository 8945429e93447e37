"""Simulated tests, and the one function that plays them through the product."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from streamer.config import validate_config
from streamer.engine.judge.judge import Judge
from streamer.engine.log import Cut, Progress, Rows, Tally, hash_keys
from streamer.inference.statistics import Counts, Moments, Statistics
from streamer.times import SECOND, format_time, parse_time


@dataclass(frozen=True)
class Run:
    """Arrays are indexed [step, arm]. Arm i is named str(i), and "0" is the control."""

    model: str
    subjects: np.ndarray
    statistics: Statistics


@cache
def _config(model, better, margin, dispersion, end, min_steps):
    keys = {
        "model": model,
        "better": better,
        "margin": margin,
        "dispersion": dispersion,
        "min_duration": f"{min_steps}s",
    }
    experiment = {"arm": "arm", "control": "0", "value": "value", "end": end and format_time(end * SECOND)} | keys
    return validate_config({"shards": 1, "sources": {"s": {}}, "experiments": {"test": experiment}}, {})


def play(run, *, better="higher", margin=None, dispersion="auto", end=None, min_steps=0, is_timed=True):
    """Hands the run to the engine's judge as a cut. Returns each alert as (step, arm or None, decision or verdict)."""
    config, (steps, arms) = _config(run.model, better, margin, dispersion, end, min_steps), run.subjects.shape
    step, arm = np.nonzero(run.subjects)
    keys = [str(each) for each in range(arms)]
    rows = Rows(arm, step, run.subjects[step, arm], run.statistics[step, arm].columns)
    tallies = {"test": Tally(keys, hash_keys(keys), rows)}
    judge = Judge(config, [0], untimed=[] if is_timed else ["s"])
    judge.apply(0, Cut("s", "s/0", None, Progress(passed=steps), {"s": 1}, config.definitions_id, tallies=tallies))
    return [
        (parse_time(each["time"]) // SECOND - 1, each["labels"].get("arm"), each["alert"]) for each in judge.settle()
    ]


def assign(rng, size, shares, steps=None):
    """`size` subjects a step, each sent to an arm at random. `shares` may have a row for each step."""
    shares = np.asarray(shares, float)
    return rng.multinomial(size, shares / shares.sum(axis=-1, keepdims=True), size=steps)


def conversions(rng, subjects, chance):
    return Run("proportion", subjects, Counts(rng.binomial(subjects, chance).astype(float), subjects.astype(float)))


def clustered_conversions(rng, subjects, chance, burst):
    """Failures come `burst` at a time, as when a request is retried."""
    count = np.minimum(burst * rng.poisson(subjects * chance / burst), subjects)
    return Run("proportion", subjects, Counts(count.astype(float), subjects.astype(float)))


def counts(rng, subjects, rate, dispersion=1):
    """Each subject's count has a variance of `dispersion` times its mean."""
    mean = subjects * rate
    if dispersion > 1:
        mean = rng.gamma(mean / (dispersion - 1), dispersion - 1)
    return Run("rate", subjects, Counts(rng.poisson(mean).astype(float), subjects.astype(float)))


def revenue(rng, subjects, buying, log_sds, scale=1.0):
    """A buyer's spending is lognormal, with a mean of `scale` whatever the arm's `log_sds`."""
    buyers = rng.binomial(subjects, buying)
    cell = np.repeat(np.arange(buyers.size), buyers.ravel())
    log_sd = np.asarray(log_sds, float)[cell % subjects.shape[1]]
    spent = np.exp(log_sd * rng.standard_normal(len(cell)) - log_sd**2 / 2)
    total, squares = (np.bincount(cell, spent**power, buyers.size).reshape(buyers.shape) for power in (1, 2))
    mean = total / np.maximum(subjects, 1)
    spread = np.maximum(squares - total * mean, 0)
    return Run("normal", subjects, Moments(subjects.astype(float), mean * scale, spread * scale**2))


def measurements(rng, subjects, mean, sd):
    noise = sd * rng.standard_normal(subjects.shape) / np.sqrt(np.maximum(subjects, 1))
    squares = sd**2 * 2 * rng.gamma(np.maximum(subjects - 1, 0) / 2)
    return Run("normal", subjects, Moments(subjects.astype(float), mean + noise, squares))
