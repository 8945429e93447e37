"""The combinations of labels and arm that an experiment has seen, and the limits on their number."""

from collections import Counter

import numpy as np

from streamer.arrays import Ints
from streamer.engine.log import LABEL_SEPARATOR, Rows
from streamer.experiments import MOST_ARMS

MOST_TESTS = 10_000


class Cells:
    """A cell's key is its test's key, then its arm."""

    def __init__(self, known_arms: set[str], keys: list[str], admitted: list[int]) -> None:
        self._known_arms = known_arms
        self.keys: list[str] = []
        self.tests: list[str] = []
        self.arms: list[str] = []
        self._numbers: dict[str, int] = {}
        self.numbers_of(keys)
        self.admitted: set[int] = set()
        self._further_arms: Counter[str] = Counter()
        for cell in admitted:
            self._admit(cell)

    def numbers_of(self, keys: list[str]) -> Ints:
        for key in keys:
            if key not in self._numbers:
                self._numbers[key] = len(self.keys)
                test, _, arm = key.rpartition(LABEL_SEPARATOR)
                self.keys.append(key)
                self.tests.append(test)
                self.arms.append(arm)
        return np.array([self._numbers[key] for key in keys], np.int64)

    def ranks(self, cells: Ints) -> Ints:
        """For each cell among `cells`, its place when they are sorted by name."""
        ranks, used = np.zeros(len(self.keys), np.int64), np.unique(cells).tolist()
        ranks[sorted(used, key=self.keys.__getitem__)] = np.arange(len(used))
        return ranks

    def first_excess(self, rows: Rows) -> tuple[int, str] | None:
        """Admits the rows' cells in the order of steps. Returns the step at which a limit is passed, and the reason."""
        first_steps = np.full(len(self.keys), np.iinfo(np.int64).max)
        np.minimum.at(first_steps, rows.stream, rows.step)
        new = set(np.unique(rows.stream).tolist()) - self.admitted
        for cell in sorted(new, key=lambda cell: (first_steps[cell], self.keys[cell])):
            self._admit(cell)
            if len(self._known_arms) + self._further_arms[self.tests[cell]] > MOST_ARMS:
                return int(first_steps[cell]), "too_many_arms"
            if len(self._further_arms) > MOST_TESTS:
                return int(first_steps[cell]), "too_many_tests"
        return None

    def _admit(self, cell: int) -> None:
        self.admitted.add(cell)
        self._further_arms[self.tests[cell]] += self.arms[cell] not in self._known_arms
