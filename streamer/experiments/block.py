"""Closed steps, as they are handed to a test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from streamer.arrays import Bools, Floats, Ints
from streamer.inference.statistics import Statistics


class Table(NamedTuple):
    """A block with a cell for every step and arm."""

    steps: Ints
    subjects: Floats
    measures: list[Statistics]

    def part(self, rows: slice) -> Self:
        return type(self)(self.steps[rows], self.subjects[rows], [measure[rows] for measure in self.measures])


@dataclass(frozen=True)
class Block:
    """A row for each step and arm that had subjects, in any order. Rows of the same step and arm are merged."""

    arm_names: Sequence[str]
    arm: Ints
    """Places in `arm_names`."""
    step: Ints
    subjects: Ints
    goal: Statistics
    guardrails: Mapping[str, Statistics] = field(default_factory=dict)

    def subjects_by_arm(self, rows: Bools) -> dict[str, int]:
        counts = np.bincount(self.arm[rows], self.subjects[rows])
        return {self.arm_names[arm]: int(counts[arm]) for arm in np.flatnonzero(counts).tolist()}

    def table(self, rows: Bools, arms: Sequence[str], guardrails: Sequence[str], more_steps: Sequence[int]) -> Table:
        """Of some rows, whose arms are among `arms`, together with empty steps that are to be judged as well."""
        columns = {name: column for column, name in enumerate(arms)}
        column = np.array([columns.get(name, 0) for name in self.arm_names], np.int64)[self.arm[rows]]
        steps, place = np.unique(np.concatenate([self.step[rows], np.array(more_steps, np.int64)]), return_inverse=True)
        cell, shape = place[: len(column)] * len(arms) + column, (len(steps), len(arms))
        size = len(steps) * len(arms)
        pooled = (part[rows].pooled(cell, size) for part in (self.goal, *map(self.guardrails.__getitem__, guardrails)))
        measures = [type(part)(*(values.reshape(shape) for values in part.columns)) for part in pooled]
        return Table(steps, np.bincount(cell, self.subjects[rows], size).astype(np.float64).reshape(shape), measures)
