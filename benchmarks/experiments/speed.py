"""The processor time of a two-arm evaluation, beside bayesian-testing, and of a step."""

import time

import numpy as np
from bayesian_testing.experiments import BinaryDataTest

from benchmarks.experiments.simulate import assign, conversions, play
from streamer.experiments import Figures
from streamer.experiments.compare import compare
from streamer.inference import build_model
from streamer.inference.statistics import Counts

ARMS = {"gate_30": (8502, 44700), "gate_40": (8279, 45489)}
MODEL = build_model("proportion")
BATCH, STEPS = 1000, 100_000


def peer():
    test = BinaryDataTest()
    for name, (successes, trials) in ARMS.items():
        test.add_variant_data_agg(name, totals=trials, positives=successes)
    return test.evaluate()


def evaluation(tests, *names):
    statistics = Counts(*(np.tile(column, (tests, 1)) for column in np.array(list(ARMS.values()), float).T))

    def evaluate():
        figures = Figures(MODEL, statistics)
        return [getattr(figures, name) for name in names]

    return evaluate


def median_seconds(jobs, rounds=9):
    """The jobs take turns, so that a busy spell on the machine falls on all alike."""
    times = np.zeros((rounds, len(jobs)))
    for turn, place in np.ndindex(times.shape):
        start, calls = time.process_time(), 0
        while (spent := time.process_time() - start) < 0.05:
            jobs[place]()
            calls += 1
        times[turn, place] = spent / calls
    return np.median(times, axis=0)


def speed(seed, _runs):
    same = "estimate", "interval", "ranking"
    jobs = {
        "bayesian-testing: estimates, intervals, P(best), losses": (peer, 1),
        "the same figures": (evaluation(1, *same), 1),
        "the same figures, in a batch of 1,000": (evaluation(BATCH, *same), BATCH),
        "with the lift and its interval": (evaluation(1, *same, "lift"), 1),
        "with the lift and its interval, in a batch": (evaluation(BATCH, *same, "lift"), BATCH),
        "`compare`: also the verdict, forecast and explanation": (lambda: compare(ARMS), 1),
    }
    each = median_seconds([job for job, _ in jobs.values()]) / [tests for _, tests in jobs.values()]
    yield "two-arm evaluation", "µs", "times faster"
    for name, seconds in zip(jobs, each, strict=True):
        yield name, f"{seconds * 1e6:,.0f}", f"{each[0] / seconds:.1f}"
    rng = np.random.default_rng(seed)
    long, short = (conversions(rng, assign(rng, 100, [1, 1], steps), 0.1) for steps in (STEPS, 1))
    in_block, alone = median_seconds([lambda: play(long), lambda: play(short)])
    yield "verdicts: a step in a long block", f"{in_block / STEPS * 1e6:.2f}", ""
    yield "verdicts: a new test and a block of one step", f"{alone * 1e6:,.0f}", ""
