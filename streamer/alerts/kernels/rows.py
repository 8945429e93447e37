"""A timeline in the form that kernels read."""

from typing import NamedTuple, Self

import numpy as np

from streamer.alerts.timeline import Timeline
from streamer.arrays import Bools, Floats, Ints
from streamer.jit import compiled


class Rows(NamedTuple):
    start: int
    end: int
    slot: Ints
    step: Ints
    is_evidence: Bools
    first: Floats
    """The columns of each row's own statistics."""
    second: Floats
    third: Floats

    @classmethod
    def of(cls, timeline: Timeline) -> Self:
        first, second, *rest = map(np.ascontiguousarray, timeline.news.columns)
        if timeline.ageing.is_clocked:
            # A row's exposure includes the silence before it, which kernels take on its own.
            second = np.ones(len(first))
        is_evidence = (timeline.step >= timeline.start) & timeline.news.has_evidence
        slot, step = np.ascontiguousarray(timeline.slot), np.ascontiguousarray(timeline.step)
        third = rest[0] if rest else second
        return cls(int(timeline.start), int(timeline.end), slot, step, is_evidence, first, second, third)


@compiled
def silent_steps(rows: Rows, row: int) -> tuple[int, int]:
    """The start and end of the steps without events that follow the row."""
    is_last = row + 1 == len(rows.slot) or rows.slot[row + 1] != rows.slot[row]
    return max(rows.step[row] + 1, rows.start), rows.end if is_last else rows.step[row + 1]
