"""The partial sums of steps that are still open."""

import sys

import numpy as np

from streamer.arrays import Bools, Ints, numbered
from streamer.engine.log import Rows
from streamer.inference.statistics import Statistics

_POOLED_PARTS = 64


class Pending:
    """Rows of one stream and step are pooled, so that a long step stays small. Those of subjects have no `family`."""

    def __init__(self, statistic_count: int, family: type[Statistics] | None) -> None:
        self._family = family
        nothing = np.zeros(0, np.int64)
        self._none = Rows(nothing, nothing, nothing, [np.zeros(0)] * statistic_count, None if family else nothing)
        self._parts: list[Rows] = []
        self._first_step = sys.maxsize
        """No row is from before it."""

    def __len__(self) -> int:
        return sum(map(len, self._parts))

    def add(self, rows: Rows, slots: Ints | None = None, open_step: int | None = None) -> None:
        """`slots` says where the rows' streams are held. Late rows go to the first step that is still open."""
        if len(rows):
            step = None if open_step is None else np.maximum(rows.step, open_step)
            self._parts.append(rows.moved(rows.stream if slots is None else slots[rows.stream], step))
            self._first_step = min(self._first_step, int(self._parts[-1].step.min()))
            if self._family and len(self._parts) >= _POOLED_PARTS:
                self._parts = [_pooled(self.all(), self._family)]

    def all(self) -> Rows:
        return Rows.concatenate([self._none, *self._parts])

    def first_step(self, default: int) -> int:
        return min(default, self._first_step)

    def take_before(self, end: int) -> Rows:
        if end <= self._first_step:
            return self._none
        self._first_step = end
        due, waiting = [self._none], []
        for rows in self._parts:
            is_due = rows.step < end
            if is_due.all():
                due.append(rows)
            elif is_due.any():
                due.append(rows[is_due])
                waiting.append(rows[~is_due])
            else:
                waiting.append(rows)
        self._parts = waiting
        return Rows.concatenate(due)

    def mark_slots(self, flags: Bools) -> None:
        for rows in self._parts:
            flags[rows.stream] = True

    def of_slots(self, is_wanted: Bools) -> Rows:
        """The rows of those slots, whose streams are numbered among them."""
        rows = Rows.concatenate([self._none, *(rows[is_wanted[rows.stream]] for rows in self._parts)])
        return rows.moved(np.searchsorted(np.flatnonzero(is_wanted), rows.stream))

    def keep_slots(self, is_kept: Bools) -> None:
        rows = self.of_slots(is_kept)
        self._parts = [rows] if len(rows) else []


def grouped(slot: Ints, step: Ints) -> tuple[Ints, Ints]:
    """Numbers the (slot, step) pairs in order. Returns each row's number, and a row for each number."""
    step_numbers, steps = numbered(step)
    group, pairs = numbered(slot * len(steps) + step_numbers)
    rows = np.empty(len(pairs), np.int64)
    rows[group] = np.arange(len(group))
    return group, rows


def _pooled(rows: Rows, family: type[Statistics]) -> Rows:
    group, firsts = grouped(rows.stream, rows.step)
    observations = np.bincount(group, rows.observations).astype(np.int64)
    statistics = family(*rows.statistics).pooled(group, len(firsts))
    return Rows(rows.stream[firsts], rows.step[firsts], observations, statistics.columns)
