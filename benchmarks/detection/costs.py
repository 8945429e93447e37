"""What `dispersion: auto` costs a new stream in delay, and what an alert costs in time and memory."""

import time

import numpy as np

from benchmarks.detection import engine, traffic
from benchmarks.detection.engine import NORMAL, PROPORTION
from streamer.config.rules import build_rule
from streamer.engine.judge.judge import Judge
from streamer.times import SECOND

KINDS = ("change", "threshold")
BORN_IN_BREACH = [
    ("1,000 trials a step at 5%", PROPORTION, "proportion > 1%", traffic.binomial(0.01, 1000), 5),
    ("10 trials a step at 25%", PROPORTION, "proportion > 5%", traffic.binomial(0.05, 10), 5),
    ("50 events a step", engine.rate(), "rate > 10", traffic.poisson(10), 5),
    ("2 events a step", engine.rate(), "rate < 10", traffic.poisson(10), 0.2),
    ("200 values a step, 2 sd above", NORMAL, "mean > 1", traffic.normal(200), 1.5),
    ("10 values a step, 2 sd above", NORMAL, "mean > 1", traffic.normal(10), 1.5),
    ("1 value a step, 2 sd above", NORMAL, "mean > 1", traffic.normal(1), 1.5),
    ("1 value a step, 8 sd above", NORMAL, "mean > 1", traffic.normal(1), 3),
]
HEALTHY = [
    (PROPORTION, "proportion > 1%", traffic.binomial(0.01, 10)),
    (engine.rate(), "rate > 10", traffic.poisson(10)),
    (NORMAL, "mean > 1", traffic.normal(10)),
]


def youth_table(random, streams=200, steps=200):
    yield "stream", "alert", *KINDS
    for name, metric, when, draw, level in BORN_IN_BREACH:
        columns = draw(random, np.full((streams, steps), float(level)))

        def median_delay(kind, dispersion, metric=metric, when=when, columns=columns):
            config = engine.configure(metric | {"dispersion": dispersion}, {"kind": kind, "when": when})
            return np.median(engine.delays(engine.play(config, columns), 0, streams))

        yield name, f"`{when}`", *(f"{median_delay(kind, 'auto'):g} / {median_delay(kind, 1):g}" for kind in KINDS)


def _nanoseconds_a_row(config, columns, rounds=5):
    """The least processor time of several rounds, in cuts of one step."""
    cuts, times = [engine.cut(config, columns, step, step + 1) for step in range(columns[0].shape[1])], []
    for _ in range(rounds):
        judge, began = Judge(config, [0]), time.process_time()
        for cut in cuts:
            judge.apply(judge.offset, cut)
            judge.settle()
        times.append(time.process_time() - began)
    return min(times) / columns[0].size * 1e9


def cost_table(random, streams=10_000, steps=100):
    yield "alert", *KINDS
    for metric, when, draw in HEALTHY:
        columns, cells = draw(random, np.full((streams, steps), 0.5)), []
        without = _nanoseconds_a_row(engine.configure(metric | {"alerts": {}}, when), columns)
        for kind in KINDS:
            config = engine.configure(metric, {"kind": kind, "when": when})
            watched = config.metrics["watched"]
            size = build_rule(watched, watched.alerts["alert"], SECOND).state_dtype.itemsize
            cells.append(f"{_nanoseconds_a_row(config, columns) - without:.0f} ns, {size} bytes")
        yield f"`{when}`", *cells
