"""Drives the real fold and judge through an in-memory log, on a clock that stands still."""

import json
from itertools import count

import numpy as np
import pyarrow as pa
import pytest

from streamer.config import validate_config
from streamer.engine import codec
from streamer.engine.events import Events
from streamer.engine.fold.fold import Fold, Head
from streamer.engine.judge.judge import Judge
from streamer.engine.judge.snapshot import Snapshot
from streamer.engine.log import Definitions, Entry
from streamer.times import SECOND

NOW = 2_000_000_000 * SECOND
_writers = count()


def make_config(metrics, shards=4, experiments=(), **source):
    return validate_config(
        {
            "shards": shards,
            "sources": {"s": {"time": "t"} | source},
            "metrics": metrics,
            "experiments": dict(experiments),
        },
        {},
    )


class Rig:
    def __init__(self, metrics, partitions=1, **settings):
        self.partitions, self.log, self.records = partitions, [], []
        self._start(make_config(metrics, **settings), [])

    def _start(self, config, snapshots):
        self.config = config
        self.fold = Fold(config, "s", f"writer{next(_writers)}")
        self.judge = Judge(config, range(config.shards), snapshots)
        self.follow().judge.check(config)
        self.append(Definitions(config.definitions))

    @property
    def clock(self):
        return self.judge.clocks["s"]

    def head(self, partition=0):
        return Head(f"s/{partition}", {"s": self.partitions}, self.clock.progress(f"s/{partition}"))

    def cuts(self, events, partition=0):
        values = [each if isinstance(each, bytes) else json.dumps(each).encode() for each in events]
        head = self.head(partition)
        offsets = head.progress.next_offset + np.arange(len(values))
        batch = Events(pa.array(values, pa.binary()), offsets, f"{head.partition}/")
        return [entry for _, entry in self.fold.entries(batch, head.progress.next_offset + len(values), head, NOW)]

    def append(self, *entries):
        self.log += [each if isinstance(each, bytes) else codec.encode(each) for each in entries]
        return self.follow()

    def send(self, events, partition=0):
        return self.append(*self.cuts(events, partition))

    def pass_to(self, step):
        return self.append(*(self.fold.vouch(self.head(each), step) for each in range(self.partitions)))

    def drain(self):
        return self if self.clock.last_step is None else self.pass_to(self.clock.last_step + 1)

    def follow(self):
        while self.judge.offset < len(self.log):
            self.judge.apply(self.judge.offset, codec.decode(self.log[self.judge.offset], Entry))
        self.records += self.judge.settle()
        return self

    def snapshots(self):
        return [codec.decode(codec.encode(self.judge.snapshot(shard)), Snapshot) for shard in self.judge.shards]

    def restart(self, config=None, snapshots=None):
        self._start(config or self.config, self.snapshots() if snapshots is None else snapshots)
        return self

    def summaries(self):
        return [each for view in self.judge.views() for each in view.summaries(view.in_label_order())]

    def summary(self):
        (only,) = self.summaries()
        return only

    def tests(self):
        return [self.judge.experiment_record(*test) for test in self.judge.tests()]

    def of_type(self, kind, *fields):
        found = [record for record in self.records if record["type"] == kind]
        return [tuple(record.get(field) for field in fields) for record in found] if fields else found


def approximately(expected, relative=1e-9):
    """pytest.approx for nested records."""
    if isinstance(expected, dict):
        return {key: approximately(value, relative) for key, value in expected.items()}
    if isinstance(expected, list):
        return [approximately(value, relative) for value in expected]
    return pytest.approx(expected, rel=relative, abs=1e-9) if isinstance(expected, float) else expected
