"""Takes one metric's streams through closed steps."""

from functools import partial
from itertools import compress

import numpy as np

from streamer.alerts.rule import PENDING, Records, Rule, Transitions
from streamer.alerts.timeline import Ageing, Timeline
from streamer.arrays import Bools, Floats, Ints, firsts
from streamer.config import Metric
from streamer.config.rules import build_rule
from streamer.engine.judge.records import Record, alert_records
from streamer.engine.judge.snapshot import SavedAlert, SavedMetric, from_columns, to_columns
from streamer.engine.judge.streams import Streams
from streamer.engine.judge.view import View
from streamer.engine.log import Rows, Tally
from streamer.inference.statistics import Statistics
from streamer.times import format_time


class MetricJudge:
    def __init__(self, name: str, metric: Metric, step_length: int) -> None:
        self.name, self.metric, self._step_length = name, metric, step_length
        self._ageing = Ageing(
            half_life_steps=metric.half_life / step_length if metric.half_life else None,
            steps_per_exposure=metric.per / step_length if metric.is_clocked else None,
        )
        self._rules = {name: build_rule(metric, alert, step_length) for name, alert in metric.alerts.items()}
        states = {alert: rule.state_dtype for alert, rule in self._rules.items()}
        self._streams = Streams(metric.inference.statistics, states)
        self._pending: list[Rows] = []
        self.latest_alerts: dict[str, dict[str, Record]] = {alert: {} for alert in self._rules}

    @property
    def pending_rows(self) -> int:
        return sum(map(len, self._pending))

    def add(self, tally: Tally, holds_shard: Bools, open_step: int | None) -> None:
        """Keeps the held shards' rows until their steps close. Late rows go to the first step that is still open."""
        shards = tally.key_hashes % len(holds_shard)
        is_held = holds_shard[shards]
        slots = np.zeros(len(shards), np.int64)
        slots[is_held] = self._streams.slots_of(list(compress(tally.keys, is_held.tolist())), shards[is_held])
        rows = tally.rows if is_held.all() else tally.rows[is_held[tally.rows.stream]]
        if len(rows):
            step = rows.step if open_step is None else np.maximum(rows.step, open_step)
            self._pending.append(Rows(slots[rows.stream], step, rows.observations, rows.statistics))

    def close(self, start: int | None, end: int, *, is_blind: bool) -> list[Record]:
        """Folds in the steps from `start` (None: the beginning) up to `end`, and returns their alerts."""
        rows = self._take_pending(end)
        if start is None:
            start = int(rows.step.min(initial=end))
        timeline = self._timeline(rows, start, end, is_blind)
        if not len(timeline.slot):
            return []
        records = [
            record
            for alert, rule in self._rules.items()
            for record in self._announce(alert, rule.advance(self._streams.alert_state(alert), timeline))
        ]
        self._store(rows, timeline)
        return records

    def _take_pending(self, end: int) -> Rows:
        nothing = np.zeros(0, np.int64)
        due, waiting = [Rows(nothing, nothing, nothing, self.metric.inference.statistics.zeros(0).columns)], []
        for rows in self._pending:
            is_due = rows.step < end
            if is_due.all():
                due.append(rows)
            elif is_due.any():
                due.append(rows[is_due])
                waiting.append(rows[~is_due])
            else:
                waiting.append(rows)
        self._pending = waiting
        return Rows.concatenate(due)

    def _timeline(self, rows: Rows, start: int, end: int, is_blind: bool) -> Timeline:
        """Only streams to which something can happen take part, so that a quiet one costs nothing."""
        table, family = self._streams.table, self.metric.inference.statistics
        takes_part = np.full(len(table), self._ageing.is_clocked and (is_blind or bool(self._rules)))
        takes_part[rows.stream] = True
        for alert, rule in self._rules.items():
            takes_part |= rule.phases(self._streams.alert_state(alert)) == PENDING
        carried = np.flatnonzero(takes_part & (table["observations"] > 0))
        slot = np.concatenate([carried, rows.stream])
        step = np.concatenate([table["as_of"][carried], rows.step])
        statistics = family.concatenate([self._streams.statistics(carried), family(*rows.statistics)])
        if is_blind and self._ageing.is_clocked:
            # The silence before the blind steps is real.
            before = slice(len(carried))
            statistics[before] = self._ageing.after_silence(statistics[before], start - 1 - step[before])
            step[before] = start - 1
        group, first_rows = _group(slot, step)
        news = statistics.pooled(group, len(first_rows))
        return Timeline.build(self._ageing, start, end, slot[first_rows], step[first_rows], news, is_blind=is_blind)

    def _store(self, rows: Rows, timeline: Timeline) -> None:
        table, last = self._streams.table, np.flatnonzero(timeline.is_last)
        slots, as_of, totals = timeline.slot[last], timeline.step[last], timeline.totals[last]
        has_news = as_of >= timeline.start
        is_born = table["observations"][slots] == 0
        changed = np.where(is_born, as_of, np.maximum(table["changed"][slots], as_of))
        table["changed"][slots[has_news]] = changed[has_news]
        np.add.at(table["observations"], rows.stream, rows.observations)
        if timeline.is_blind:
            self._streams.store(slots, totals.scaled(self._ageing.decay(timeline.end - 1 - as_of)), timeline.end - 1)
        else:
            self._streams.store(slots, totals, as_of)

    def _announce(self, alert: str, transitions: Transitions) -> list[Record]:
        if not len(transitions.slot):
            return []
        slot, step, fires, onset, statistics = transitions
        self._streams.table["changed"][slot] = step
        keys = [self._streams.keys[each] for each in slot.tolist()]
        times = ((step + 1) * self._step_length).tolist()
        onsets = [format_time(time) for time in (onset * self._step_length).tolist()]
        records = alert_records(self.name, self.metric, alert, keys, fires.tolist(), times, onsets, statistics)
        latest = self.latest_alerts[alert]
        for key, record in zip(keys, records, strict=True):
            if record["state"] == "resolved":
                record["onset"] = latest[key]["onset"]
            latest[key] = record
        return records

    def view(self, open_step: int) -> View:
        table = self._streams.table
        is_stream = table["observations"] > 0
        aged = self._ageing.after_silence(
            self._streams.statistics(is_stream), open_step - 1 - table["as_of"][is_stream]
        )
        statistics = self._ageing.in_model_units(aged)
        states = {alert: self._streams.alert_state(alert)[is_stream] for alert in self._rules}
        return View(
            self.name,
            self.metric,
            open_step * self._step_length,
            list(compress(self._streams.keys, is_stream.tolist())),
            table["observations"][is_stream],
            (table["changed"][is_stream] + 1) * self._step_length,
            statistics,
            {alert: rule.phases(states[alert]) for alert, rule in self._rules.items()},
            {alert: partial(_log_evidence, rule, states[alert], statistics) for alert, rule in self._rules.items()},
        )

    def save(self, shard: int) -> SavedMetric:
        in_shard = self._streams.table["shard"] == shard
        slots = np.flatnonzero(in_shard)
        keys = list(map(self._streams.keys.__getitem__, slots.tolist()))
        alerts = {
            alert: SavedAlert(
                to_columns(self._streams.alert_state(alert)[slots]), {key: latest[key] for key in latest.keys() & keys}
            )
            for alert, latest in self.latest_alerts.items()
        }
        pending = None
        if self._pending:
            rows = Rows.concatenate([rows[in_shard[rows.stream]] for rows in self._pending])
            pending = Rows(np.searchsorted(slots, rows.stream), rows.step, rows.observations, rows.statistics)
        streams = to_columns(self._streams.table[slots])
        return SavedMetric(str(self.metric.source), self.metric.fingerprint, keys, streams, alerts, pending)

    def restore(self, saved: SavedMetric) -> None:
        slots = self._streams.slots_of(saved.keys, saved.streams["shard"])
        self._streams.table[slots] = from_columns(saved.streams, self._streams.table.dtype, len(slots))
        for alert in saved.alerts.keys() & self._rules.keys():
            state = self._streams.alert_state(alert)
            state[slots] = from_columns(saved.alerts[alert].state, state.dtype, len(slots))
            self.latest_alerts[alert] |= saved.alerts[alert].latest
        if rows := saved.pending:
            self._pending.append(Rows(slots[rows.stream], rows.step, rows.observations, rows.statistics))


def _log_evidence(rule: Rule, state: Records, statistics: Statistics, streams: Ints) -> Floats:
    return rule.log_evidence(state[streams], statistics[streams])


def _group(slot: Ints, step: Ints) -> tuple[Ints, Ints]:
    """Numbers the (slot, step) pairs in order. Returns each row's number, and a row for each number."""
    order = np.lexsort((step, slot))
    begins = firsts(slot[order]) | firsts(step[order])
    group = np.empty(len(order), np.int64)
    group[order] = np.cumsum(begins) - 1
    return group, order[begins]
