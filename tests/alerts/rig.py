"""Drives the judge over arrays of statistics, cut wherever a test likes."""

from itertools import pairwise

import numpy as np

from benchmarks.detection import engine
from streamer.engine import codec
from streamer.engine.judge.judge import Judge
from streamer.engine.judge.snapshot import Snapshot
from streamer.times import SECOND


def records(config, columns, edges=(), *, end=None, restarts=False, blind=range(0)):
    """`edges` are the steps at which one cut ends and the next begins. Steps beyond the columns are silent."""
    judge, found = Judge(config, [0]), []
    for start, stop in pairwise(sorted({0, *edges, blind.start, blind.stop, end or columns[0].shape[1]})):
        judge.apply(judge.offset, engine.cut(config, columns, start, stop, stop if start in blind else None))
        found += judge.settle()
        if restarts:
            judge = Judge(config, [0], [codec.decode(codec.encode(judge.snapshot(0)), Snapshot)])
    return found


def transitions(found):
    """As (stream, step, fires), in that order."""
    return sorted(zip(*(column.tolist() for column in engine.alerts_of(found, SECOND)), strict=True))


def eventful_levels(random, streams, steps, levels=(0.1, 0.5, 1, 3, 6), length=60):
    """Multiples of the limit that jump about, each stream at steps of its own."""
    jumps = np.cumsum(random.random((streams, steps)) < 1 / length, axis=1)
    return np.take_along_axis(random.choice(levels, (streams, steps + 1)), jumps, axis=1)


def with_gaps(random, columns, length=25):
    """Takes away the events of about a quarter of the steps, in runs."""
    is_kept = eventful_levels(random, *columns[0].shape, (0, 1, 1, 1), length)
    return [column * is_kept for column in columns]


def onset_step(record):
    return int(np.datetime64(record["onset"].removesuffix("Z"), "s").astype(int))
