"""One alert across a metric's streams: its rule, its hours and its records."""

from operator import itemgetter

import numpy as np

from streamer.alerts.rule import FIRING, PENDING, Records, Transitions
from streamer.alerts.schedule import duty
from streamer.alerts.timeline import Timeline
from streamer.arrays import Bools, Ints
from streamer.config import Metric
from streamer.config.rules import build_rule
from streamer.engine.judge.records import Record, alert_records, withdrawn
from streamer.engine.judge.streams import Streams


class Alerting:
    def __init__(self, metric_name: str, metric: Metric, name: str, step_length: int) -> None:
        self._metric_name, self._metric, self.name, self._step_length = metric_name, metric, name, step_length
        self.settings = metric.alerts[name]
        self.rule = build_rule(metric, self.settings, step_length)
        self.latest: dict[str, Record] = {}
        """The last record of each stream that has had one, by key."""

    def duty(self, start: int, end: int) -> list[range]:
        shifts = self.settings.shifts
        return duty(shifts, start, end, self._step_length) if shifts else [range(start, end)]

    def is_pending(self, state: Records) -> Bools:
        return np.asarray(self.rule.phases(state) == PENDING)

    def advance(self, streams: Streams, timeline: Timeline, last_steps: Ints) -> list[Record]:
        """`last_steps` are the steps at whose end streams expire."""
        state, table = streams.alert_state(self.name), streams.table
        transitions = self.rule.advance(state, timeline)
        state[table["is_overflow"]] = 0
        counts = (transitions.step <= last_steps[transitions.slot]) & ~table["is_overflow"][transitions.slot]
        kept = Transitions(*(column[counts] for column in transitions))  # type: ignore[arg-type]
        table["changed"][kept.slot] = kept.step
        keys = [streams.keys[slot] for slot in kept.slot.tolist()]
        records = alert_records(self._metric_name, self._metric, self.name, keys, kept, self._step_length)
        changes: list[tuple[int, str, Record | None]] = list(zip(kept.step.tolist(), keys, records, strict=True))
        changes += _expiries(streams, last_steps, timeline.end)
        return self._in_turn(changes)

    def stand_down(self, streams: Streams, step: int, last_steps: Ints, end: int) -> list[Record]:
        """For steps outside the alert's hours, of which `step` is the first."""
        state, records = streams.alert_state(self.name), []
        for slot in np.flatnonzero(self.rule.phases(state) == FIRING).tolist():
            key, time = streams.keys[slot], (step + 1) * self._step_length
            self.latest[key] = withdrawn(self.latest[key], time, "expired", "the alert's hours have ended")
            streams.table["changed"][slot] = step
            records.append(self.latest[key])
        self.rule.reset(state)
        return records + self.expire(streams, last_steps, end)

    def expire(self, streams: Streams, last_steps: Ints, end: int) -> list[Record]:
        return self._in_turn(_expiries(streams, last_steps, end))

    def _in_turn(self, changes: list[tuple[int, str, Record | None]]) -> list[Record]:
        """Records each change in the order of steps. A change without a record is the end of its stream."""
        records = []
        for step, key, record in sorted(changes, key=itemgetter(0)):
            before = self.latest.pop(key, None)
            if record:
                if before and record["state"] == "resolved":
                    # Receivers know an incident by these, even if the config has changed since.
                    record |= {name: before[name] for name in ("onset", "alert_labels")}
                self.latest[key] = record
                records.append(record)
            elif before and before["state"] == "firing":
                records.append(withdrawn(before, (step + 1) * self._step_length, "expired", "its stream has expired"))
        return records


def _expiries(streams: Streams, last_steps: Ints, end: int) -> list[tuple[int, str, Record | None]]:
    return [(int(last_steps[slot]), streams.keys[slot], None) for slot in np.flatnonzero(last_steps < end).tolist()]
