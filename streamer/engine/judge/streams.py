"""One metric's streams, as arrays with a slot for each."""

from collections.abc import Mapping
from dataclasses import fields
from itertools import compress, repeat
from typing import Any

import numpy as np

from streamer.alerts.rule import Records
from streamer.arrays import Index, Ints
from streamer.inference.statistics import Statistics

_BOOKKEEPING = [
    ("shard", np.int16),
    ("observations", np.int64),
    # The step as of whose end the statistics stand.
    ("as_of", np.int64),
    # The last step with an event or a change of alert.
    ("changed", np.int64),
]


class Streams:
    """A key gets its slot when it is first seen, and is a stream once a closed step has given it observations."""

    def __init__(self, statistics: type[Statistics], alert_states: Mapping[str, np.dtype[Any]]) -> None:
        self._statistics = statistics
        self._statistic_names = [field.name for field in fields(statistics)]
        self.keys: list[str] = []
        self._slots: dict[str, int] = {}
        self._table = np.zeros(0, [*_BOOKKEEPING, *((name, np.float64) for name in self._statistic_names)])
        self._alert_states = {name: np.zeros(0, dtype) for name, dtype in alert_states.items()}

    @property
    def table(self) -> Records:
        return self._table[: len(self.keys)]

    def alert_state(self, alert: str) -> Records:
        return self._alert_states[alert][: len(self.keys)]

    def statistics(self, slots: Index) -> Statistics:
        return self._statistics(*(self.table[name][slots] for name in self._statistic_names))

    def store(self, slots: Ints, statistics: Statistics, as_of: Ints | int) -> None:
        for name, column in zip(self._statistic_names, statistics.columns, strict=True):
            self.table[name][slots] = column
        self.table["as_of"][slots] = as_of

    def slots_of(self, keys: list[str], shards: Ints) -> Ints:
        """Adds the keys that are new. `keys` must be distinct."""
        slots = np.fromiter(map(self._slots.get, keys, repeat(-1)), np.int64, len(keys))
        is_new = slots < 0
        if is_new.any():
            slots[is_new] = self._add(list(compress(keys, is_new.tolist())))
            self.table["shard"][slots[is_new]] = shards[is_new]
        return slots

    def _add(self, keys: list[str]) -> Ints:
        slots = range(len(self.keys), len(self.keys) + len(keys))
        self._slots.update(zip(keys, slots, strict=True))
        self.keys += keys
        if len(self.keys) > len(self._table):
            capacity = len(self.keys) * 5 // 4
            self._table = _enlarged(self._table, capacity)
            self._alert_states = {name: _enlarged(state, capacity) for name, state in self._alert_states.items()}
        return np.arange(slots.start, slots.stop)


def _enlarged(records: Records, size: int) -> Records:
    larger = np.zeros(size, records.dtype)
    larger[: len(records)] = records
    return larger
