"""One metric's streams, as arrays with a slot for each."""

from collections.abc import Mapping
from dataclasses import fields
from itertools import compress, repeat
from typing import Any

import numpy as np

from streamer.alerts.rule import Records
from streamer.arrays import Bools, Index, Ints
from streamer.inference.statistics import Statistics

_MANY = 50_000
_BOOKKEEPING = [
    ("shard", np.int16),
    ("observations", np.int64),
    # The step as of whose end the statistics stand.
    ("as_of", np.int64),
    # The last step with an event.
    ("seen", np.int64),
    # No event or change of alert came after this step.
    ("changed", np.int64),
    ("is_overflow", np.bool_),
]


class Streams:
    """A key gets its slot when it is first seen, and is a stream once a closed step has given it observations."""

    def __init__(self, statistics: type[Statistics], alert_states: Mapping[str, np.dtype[Any]], limit: int) -> None:
        """`limit` is the most streams that there can be, not counting keys that wait or found no room."""
        self._statistics, self._limit = statistics, limit
        self._statistic_names = [field.name for field in fields(statistics)]
        self.keys: list[str] = []
        self._slots: dict[str, int] = {}
        columns = [*_BOOKKEEPING, *((name, np.float64) for name in self._statistic_names)]
        self._table = np.zeros(0, np.dtype(columns, align=True))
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
            new_keys = list(compress(keys, is_new.tolist()))
            slots[is_new] = self._add(new_keys)
            self._slots.update(zip(new_keys, slots[is_new].tolist(), strict=True))
            self.table["shard"][slots[is_new]] = shards[is_new]
        return slots

    def lend(self, slots: Ints, moves_state: Bools) -> Ints:
        """Spare slots with the same keys, until the next `clear`. Those marked take over the state."""
        spare = self._add([self.keys[slot] for slot in slots.tolist()])
        for records in self._all_records():
            records[spare[moves_state]] = records[slots[moves_state]]
        self.table["is_overflow"][spare] = self.table["is_overflow"][slots]
        self._blank(slots[moves_state])
        return spare

    def clear(self, slots: Ints) -> list[str]:
        """Ends those streams, and takes back the spare slots. Returns the keys that are left without a stream."""
        self._blank(slots)
        for records in self._all_records():
            records[len(self._slots) : len(self.keys)] = 0
        del self.keys[len(self._slots) :]
        return [self.keys[slot] for slot in slots[slots < len(self.keys)].tolist()]

    def keep(self, is_kept: Bools) -> None:
        self._table = self.table[is_kept]
        self._alert_states = {alert: self.alert_state(alert)[is_kept] for alert in self._alert_states}
        self.keys = list(compress(self.keys, is_kept.tolist()))
        self._slots = dict(zip(self.keys, range(len(self.keys)), strict=True))

    def _blank(self, slots: Ints) -> None:
        identity = self.table[["shard", "is_overflow"]][slots]
        for records in self._all_records():
            records[slots] = 0
        self.table[["shard", "is_overflow"]][slots] = identity

    def _all_records(self) -> list[Records]:
        return [self._table, *self._alert_states.values()]

    def _add(self, keys: list[str]) -> Ints:
        first = len(self.keys)
        self.keys += keys
        if len(self.keys) > len(self._table):
            # Growing takes twice the memory for a moment, so the last growth comes early. Unwritten pages are free.
            is_near_limit = len(self.keys) > max(self._limit // 16, _MANY)
            capacity = max(len(self.keys), self._limit * is_near_limit) * 5 // 4
            self._table = _enlarged(self._table, capacity)
            self._alert_states = {name: _enlarged(state, capacity) for name, state in self._alert_states.items()}
        return np.arange(first, len(self.keys))


def _enlarged(records: Records, size: int) -> Records:
    larger = np.zeros(size, records.dtype)
    larger[: len(records)] = records
    return larger
