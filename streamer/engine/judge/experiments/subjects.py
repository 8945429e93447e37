"""Joins assignments to outcomes, so that each subject counts once, in its first arm, when its window has passed."""

from collections.abc import Mapping, Sequence

import numpy as np

from streamer.arrays import Floats, Ints, lasts
from streamer.engine.judge.experiments.index import Column, Index
from streamer.engine.judge.pending import Pending
from streamer.engine.judge.snapshot import SavedSubjects
from streamer.engine.log import Rows
from streamer.times import whole_steps

_TIME, _VALUE = range(2)
"""What a unit's row has for statistics."""
_STRAYS, _OUTSIDE = "outcomes_without_assignment", "outcomes_outside_window"


class Subjects:
    """Subjects are numbered as they are first assigned, which is also the order in which they come to count.

    One that has counted keeps only its hash, its cell (labels and arm), and whether it was seen in another.
    """

    def __init__(
        self, within: int, step_length: int, measures: Mapping[str, type], saved: SavedSubjects | None
    ) -> None:
        """`measures` has the type of each one's sums, by the ending of its counts' names. A sum of bools is any."""
        self._within, self._step_length, self.wait_steps = within, step_length, whole_steps(within, step_length)
        saved = saved or SavedSubjects.empty(measures.values())
        self._index = Index(saved.hashes)
        self._cells, self._is_in_two = Column(saved.cells), Column(saved.is_in_two)
        self._times, self._sums = Column(saved.times), [Column(sums) for sums in saved.sums]
        self._cohort_steps, self._cohort_ends = Column(saved.cohort_steps), Column(saved.cohort_ends)
        self._strays = {measure: Pending(2, None) for measure in measures}
        for strays, rows in zip(self._strays.values(), saved.strays, strict=False):
            strays.add(rows)
        names = ["in_two_arms", *(count + measure for measure in measures for count in (_STRAYS, _OUTSIDE))]
        self.counts = dict.fromkeys(names, 0) | saved.counts

    @property
    def waiting(self) -> int:
        return len(self._times.values)

    def advance(self, assignments: Rows, outcomes: Sequence[Rows], cell_ranks: Ints, end: int) -> Rows:
        """Takes the rows of steps before `end`. Returns a row for each subject that counts, with its sums."""
        known = len(self._index.hashes)
        self._assign(assignments, cell_ranks)
        is_any_late = (assignments.statistics[_TIME] < assignments.step * self._step_length).any()
        for sums, (measure, strays), rows in zip(self._sums, self._strays.items(), outcomes, strict=True):
            if is_any_late:
                # Only a new subject whose assignment came late can claim an outcome that was judged before it.
                earlier = strays.take_before(end)
                assert earlier.subjects is not None
                is_claimed = self._index.find(earlier.subjects) >= known
                strays.add(earlier[~is_claimed])
                self.counts[_STRAYS + measure] -= int(is_claimed.sum())
                rows = Rows.concatenate([earlier[is_claimed], rows])
            strays.add(self._credit(measure, rows, sums.values))
            strays.take_before(end - self.wait_steps)
        return self._release(end)

    def save(self) -> SavedSubjects:
        return SavedSubjects(
            self._index.hashes,
            self._cells.values,
            self._is_in_two.values,
            self._times.values,
            [sums.values for sums in self._sums],
            self._cohort_steps.values,
            self._cohort_ends.values,
            [strays.all() for strays in self._strays.values()],
            self.counts,
        )

    def _assign(self, rows: Rows, cell_ranks: Ints) -> None:
        assert rows.subjects is not None
        numbers = self._index.find(rows.subjects)
        unknown = np.flatnonzero(numbers < 0)
        # Ties go to the cell whose name sorts first, which no order of arrival can change.
        unknown = unknown[
            np.lexsort((cell_ranks[rows.stream[unknown]], rows.statistics[_TIME][unknown], rows.step[unknown]))
        ]
        new = unknown[np.sort(np.unique(rows.subjects[unknown], return_index=True)[1])]
        cohorts = np.flatnonzero(lasts(rows.step[new]))
        self._cohort_steps.extend(rows.step[new[cohorts]])
        self._cohort_ends.extend(len(self._index.hashes) + cohorts + 1)
        self._index.add(rows.subjects[new])
        self._cells.extend(rows.stream[new])
        self._times.extend(rows.statistics[_TIME][new])
        for column in (self._is_in_two, *self._sums):
            column.extend(np.zeros(len(new), column.values.dtype))
        numbers[unknown] = self._index.find(rows.subjects[unknown])
        crossed = np.unique(numbers[self._cells.values[numbers] != rows.stream])
        self.counts["in_two_arms"] += int((~self._is_in_two.values[crossed]).sum())
        self._is_in_two.values[crossed] = True

    def _credit(self, measure: str, outcomes: Rows, sums: Floats) -> Rows:
        """Adds outcomes to their subjects' sums. Returns those that have no assignment before them."""
        assert outcomes.subjects is not None
        numbers, first_waiting = self._index.find(outcomes.subjects), len(self._index.hashes) - self.waiting
        is_stray = numbers < 0
        rows = np.flatnonzero(numbers >= first_waiting)
        places = numbers[rows] - first_waiting
        assigned_in = self._cohort_steps.values[np.searchsorted(self._cohort_ends.values, numbers[rows], side="right")]
        steps_after = outcomes.step[rows] - assigned_in
        time_after = outcomes.statistics[_TIME][rows] - self._times.values[places]
        is_in_time = steps_after <= self.wait_steps
        is_stray[rows] = is_in_time & ((time_after < 0) | (-steps_after > self.wait_steps))
        counts = is_in_time & ~is_stray[rows] & (time_after <= self._within)
        np.add.at(sums, places[counts], outcomes.statistics[_VALUE][rows[counts]].astype(sums.dtype))
        self.counts[_STRAYS + measure] += int(is_stray.sum())
        self.counts[_OUTSIDE + measure] += int(len(outcomes) - is_stray.sum() - counts.sum())
        return outcomes[is_stray]

    def _release(self, end: int) -> Rows:
        first = len(self._index.hashes) - self.waiting
        due = int(np.searchsorted(self._cohort_steps.values, end - self.wait_steps))
        sizes = np.diff(self._cohort_ends.values[:due], prepend=first)
        count = int(sizes.sum())
        rows = Rows(
            self._cells.values[first : first + count].astype(np.int64),
            np.repeat(self._cohort_steps.values[:due] + self.wait_steps, sizes),
            np.ones(count, np.int64),
            [sums.values[:count].astype(np.float64) for sums in self._sums],
        )
        for column in (self._cohort_steps, self._cohort_ends):
            column.drop(due)
        for column in (self._times, *self._sums):
            column.drop(count)
        return rows
