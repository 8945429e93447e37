"""Which label sets get a stream of their own, and when a silent stream ends. Decided step by step, in any batching."""

import heapq
from dataclasses import dataclass

import numpy as np

from streamer.arrays import Bools, Ints, firsts, lasts
from streamer.engine.judge.streams import Streams
from streamer.engine.log import LABEL_SEPARATOR, Rows

NEVER = 2**61
"""More steps than there will ever be."""


@dataclass(frozen=True)
class Spells:
    """Runs of a key's rows with no silence long enough to end a stream, in order of slot and step."""

    of_row: Ints
    slot: Ints
    last_step: Ints
    """At whose end it expires."""
    is_carried: Bools
    """It continues a stream that existed before these rows."""


class Roster:
    def __init__(self, streams: Streams, label_count: int, room_per_shard: int, silent_steps: int | None) -> None:
        self._streams, self._label_count = streams, label_count
        self._room, self._silent_steps = room_per_shard, silent_steps or NEVER
        self.has_overflowed = False

    def admit(self, rows: Rows, end: int) -> Rows:
        """Points the rows for which their shard has no room at its overflow stream."""
        table = self._streams.table
        is_counted = table["observations"] > 0
        is_counted[rows.stream] = True
        is_counted &= ~table["is_overflow"]
        if is_counted.sum() <= self._room and self._silent_steps >= NEVER:
            return rows
        spells, refused = None, np.zeros(len(rows), bool)
        for shard in np.flatnonzero(np.bincount(table["shard"][is_counted]) > self._room).tolist():
            spells = spells or self._spells(rows)
            refused[self._refused(rows, spells, shard, end)] = True
        if not refused.any():
            return rows
        self.has_overflowed = True
        shards, place = np.unique(table["shard"][rows.stream[refused]].astype(np.int64), return_inverse=True)
        slots = self._streams.slots_of([self._overflow_key(shard) for shard in shards.tolist()], shards)
        self._streams.table["is_overflow"][slots] = True
        stream = rows.stream.copy()
        stream[refused] = slots[place]
        return rows.moved(stream)

    def separate_lives(self, rows: Rows, end: int) -> tuple[Rows, Ints]:
        """Gives a spare slot to each stream that expires and whose key then returns.

        Also returns, for every slot, the step at whose end it expires, which is NEVER unless it is before `end`.
        """
        table = self._streams.table
        earliest = min(table["seen"][table["observations"] > 0].min(initial=end), rows.step.min(initial=end))
        if earliest + self._silent_steps >= end:
            return rows, np.full(len(table), NEVER)
        spells = self._spells(rows)
        slot, is_former = spells.slot.copy(), ~lasts(spells.slot)
        slot[is_former] = self._streams.lend(slot[is_former], moves_state=spells.is_carried[is_former])
        last_steps = np.full(len(self._streams.table), NEVER)
        last_steps[slot] = np.where(spells.last_step < end, spells.last_step, NEVER)
        return rows.moved(slot[spells.of_row]), last_steps

    def _spells(self, rows: Rows) -> Spells:
        table = self._streams.table
        live = np.flatnonzero(table["observations"] > 0)
        slot, step = np.concatenate([live, rows.stream]), np.concatenate([table["seen"][live], rows.step])
        order = np.lexsort((step, slot))
        slot, step = slot[order], step[order]
        begins = firsts(slot) | (np.diff(step, prepend=0) > self._silent_steps)
        spell = np.cumsum(begins) - 1
        of_row = np.empty(len(order), np.int64)
        of_row[order] = spell
        return Spells(
            of_row[len(live) :], slot[begins], step[lasts(spell)] + self._silent_steps, order[begins] < len(live)
        )

    def _refused(self, rows: Rows, spells: Spells, shard: int, end: int) -> Ints:
        """Newcomers are let in by step and then by key, whenever the shard has room."""
        table, keys = self._streams.table, self._streams.keys
        in_shard = (table["shard"][spells.slot] == shard) & ~table["is_overflow"][spells.slot]
        resident_ends = spells.last_step[in_shard & spells.is_carried]
        leaving, room = sorted(resident_ends[resident_ends < end].tolist()), self._room - len(resident_ends)
        waiting = np.flatnonzero((in_shard & ~spells.is_carried)[spells.of_row])
        if room <= 0 and not leaving:
            return waiting
        admitted_at = np.full(len(spells.slot), NEVER)
        applicants = map(keys.__getitem__, rows.stream[waiting].tolist())
        for step, _, spell in sorted(
            zip(rows.step[waiting].tolist(), applicants, spells.of_row[waiting].tolist(), strict=True)
        ):
            while leaving and leaving[0] < step:
                heapq.heappop(leaving)
                room += 1
            if room > 0 and admitted_at[spell] == NEVER:
                admitted_at[spell], room = step, room - 1
                heapq.heappush(leaving, int(spells.last_step[spell]))
        return waiting[rows.step[waiting] < admitted_at[spells.of_row[waiting]]]

    def _overflow_key(self, shard: int) -> str:
        """The final separator keeps it apart from any key that an event could have."""
        return f"_overflow-{shard}{LABEL_SEPARATOR}" * self._label_count
