"""Simulated tests, and the one function that plays them through the product."""

from dataclasses import dataclass

import numpy as np

from streamer.experiments import Block, Experiment, Measure, Settings
from streamer.inference import build_model
from streamer.inference.statistics import Counts, Moments, Statistics


@dataclass(frozen=True)
class Run:
    """Arrays are indexed [step, arm]. Arm i is named str(i), and "0" is the control."""

    model: str
    subjects: np.ndarray
    statistics: Statistics


def play(run, *, better="higher", margin=None, dispersion="auto", **keys):
    """Every change as (step, arm, decision), or as (step, None, verdict)."""
    steps, arms = run.subjects.shape
    step, arm = np.nonzero(run.subjects)
    block = Block([str(each) for each in range(arms)], arm, step, run.subjects[step, arm], run.statistics[step, arm])
    goal = Measure(build_model(run.model), better, margin, dispersion)
    changes = Experiment(Settings(control="0", goal=goal, **keys)).advance(block, until=steps)
    return [(change.step, change.arm, change.after) for change in changes]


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
