"""Collects the events that cannot be counted, and words the reasons."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from streamer.arrays import Bools, Ints
from streamer.engine.events import Events
from streamer.engine.fold.query import QUOTE_LENGTH
from streamer.engine.log import Rejection

SHORTEST_RANGE = 10
MOST_RECORDS = 256
"""For one cause in one cut."""


class Rejects:
    def __init__(self, events: Events) -> None:
        self._events = events
        self.records: list[Rejection] = []
        self.mask = np.zeros(len(events), bool)

    def add(self, faulty: Bools, metric: str | None, reason: Callable[[int], str]) -> None:
        """`reason` words the fault in a given row. A range is explained by its first event."""
        rows = np.flatnonzero(faulty)
        if not len(rows):
            return
        self.mask |= faulty
        for start, end in pairwise(_range_bounds(rows).tolist()):
            first, last = self._events.offsets[rows[[start, end - 1]]]
            position = f"{self._events.origin}{first}" + (f"-{last}" if last > first else "")
            self.records.append(Rejection(metric, position, end - start, reason(int(rows[start]))))


def quote(text: str) -> str:
    """Short, because events hold personal data, and with control characters spelled out."""
    return repr(text[:QUOTE_LENGTH]) + ("…" if len(text) > QUOTE_LENGTH else "")


def _range_bounds(rows: Ints) -> Ints:
    """Each row stands alone, except in long runs; in a flood, ranges break at the widest gaps only."""
    gaps = np.diff(rows)
    run = np.concatenate([[0], np.cumsum(gaps > 1)])
    breaks = np.flatnonzero((gaps > 1) | (np.bincount(run)[run[1:]] < SHORTEST_RANGE))
    if len(breaks) >= MOST_RECORDS:
        too_narrow = np.sort(gaps[breaks])[-MOST_RECORDS]
        breaks = breaks[gaps[breaks] > too_narrow]
    return np.concatenate([[0], breaks + 1, [len(rows)]])
