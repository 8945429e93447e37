"""Takes one metric's streams through closed steps."""

from bisect import bisect_left
from functools import partial
from itertools import compress, pairwise

import numpy as np

from streamer.alerts.rule import Rule
from streamer.alerts.timeline import Ageing, Timeline
from streamer.arrays import Bools, Floats, Ints
from streamer.config import Metric
from streamer.engine.judge.alerting import Alerting
from streamer.engine.judge.pending import Pending, grouped
from streamer.engine.judge.records import Record, tombstone
from streamer.engine.judge.roster import Roster
from streamer.engine.judge.snapshot import SavedAlert, SavedMetric, from_columns, to_columns
from streamer.engine.judge.streams import Streams
from streamer.engine.judge.view import View
from streamer.engine.log import Doubt, Rows, Tally
from streamer.inference.statistics import Statistics
from streamer.times import whole_steps

_IDLE_SLOTS_TOLERATED = 10_000


class MetricJudge:
    def __init__(self, name: str, metric: Metric, step_length: int, shard_count: int) -> None:
        self.name, self.metric, self._step_length = name, metric, step_length
        self._ageing = Ageing(
            half_life_steps=metric.half_life / step_length if metric.half_life else None,
            steps_per_exposure=metric.per / step_length if metric.is_clocked else None,
        )
        self.alerts = [Alerting(name, metric, alert, step_length) for alert in metric.alerts]
        family = metric.inference.statistics
        states = {alert.name: alert.rule.state_dtype for alert in self.alerts}
        self._streams = Streams(family, states, metric.max_streams)
        self.pending = Pending(metric.width, family)
        silent_steps = whole_steps(metric.expiry, step_length) if metric.expiry else None
        self.roster = Roster(self._streams, len(metric.by), max(metric.max_streams // shard_count, 1), silent_steps)

    def add(self, tally: Tally, holds_shard: Bools, open_step: int | None) -> None:
        """Keeps the held shards' rows until their steps close."""
        shards = tally.key_hashes % len(holds_shard)
        is_held = holds_shard[shards]
        slots = np.zeros(len(shards), np.int64)
        slots[is_held] = self._streams.slots_of(list(compress(tally.keys, is_held.tolist())), shards[is_held])
        self.pending.add(tally.rows if is_held.all() else tally.rows[is_held[tally.rows.stream]], slots, open_step)

    def close(self, start: int | None, end: int, doubt: Doubt | None) -> list[Record]:
        """Folds in the steps from `start` (None: the beginning) up to `end`. Returns their alerts and tombstones."""
        start = self.pending.first_step(end) if start is None else start
        shifts = [alert.duty(start, end) for alert in self.alerts]
        edges = sorted({start, end, *(edge for runs in shifts for run in runs for edge in (run.start, run.stop))})
        is_on_duty = np.zeros((len(edges), len(shifts)), bool)
        for alert, runs in enumerate(shifts):
            for run in runs:
                is_on_duty[bisect_left(edges, run.start) : bisect_left(edges, run.stop), alert] = True
        records = []
        for (first, stop), on_duty in zip(pairwise(edges), is_on_duty.tolist(), strict=False):
            records += self._close(first, stop, on_duty, doubt)
        self._drop_idle_slots()
        return records

    def rehearse(self) -> None:
        """Shows each rule a made-up stream, so that whatever it must compile is ready before the first real one."""
        for alert in self.alerts:
            news, first = self.metric.inference.observe(np.ones(1), np.ones(1)), np.zeros(1, np.int64)
            alert.rule.advance(
                np.zeros(1, alert.rule.state_dtype), Timeline.build(self._ageing, 0, 1, first, first, news)
            )

    def _close(self, start: int, end: int, on_duty: list[bool], doubt: Doubt | None) -> list[Record]:
        streams = self._streams
        rows, last_steps = self.roster.separate_lives(self.roster.admit(self.pending.take_before(end), end), end)
        timeline = self._timeline(rows, start, end, is_blind=bool(doubt and doubt.is_blind))
        records = []
        for alert, is_on_duty in zip(self.alerts, on_duty, strict=True):
            if not is_on_duty:
                records += alert.stand_down(streams, start, last_steps, end)
            elif doubt and not doubt.is_blind and self._ageing.is_clocked and alert.settings.hypothesis.form != ">":
                records += alert.expire(streams, last_steps, end)
            else:
                records += alert.advance(streams, timeline, last_steps)
        self._store(rows, timeline)
        expired = streams.clear(np.flatnonzero(last_steps < end))
        return records + [tombstone(self.name, self.metric.label_names, key) for key in expired]

    def _timeline(self, rows: Rows, start: int, end: int, is_blind: bool) -> Timeline:
        """Only streams to which something can happen take part, so that a quiet one costs nothing."""
        table, family = self._streams.table, self.metric.inference.statistics
        takes_part = np.full(len(table), self._ageing.is_clocked and (is_blind or bool(self.alerts)))
        takes_part[rows.stream] = True
        for alert in self.alerts:
            takes_part |= alert.is_pending(self._streams.alert_state(alert.name))
        carried = np.flatnonzero(takes_part & (table["observations"] > 0))
        slot = np.concatenate([carried, rows.stream])
        step = np.concatenate([table["as_of"][carried], rows.step])
        statistics = family.concatenate([self._streams.statistics(carried), family(*rows.statistics)])
        if is_blind and self._ageing.is_clocked:
            # The silence before the blind steps is real.
            before = slice(len(carried))
            statistics[before] = self._ageing.after_silence(statistics[before], start - 1 - step[before])
            step[before] = start - 1
        group, first_rows = grouped(slot, step)
        news = statistics.pooled(group, len(first_rows))
        return Timeline.build(self._ageing, start, end, slot[first_rows], step[first_rows], news, is_blind=is_blind)

    def _store(self, rows: Rows, timeline: Timeline) -> None:
        table, last = self._streams.table, np.flatnonzero(timeline.is_last)
        slots, as_of, totals = timeline.slot[last], timeline.step[last], timeline.totals[last]
        has_news = as_of >= timeline.start
        table["seen"][slots[has_news]] = as_of[has_news]
        table["changed"][slots[has_news]] = timeline.end - 1
        table["observations"] += np.bincount(rows.stream, rows.observations, len(table)).astype(np.int64)
        if timeline.is_blind:
            self._streams.store(slots, totals.scaled(self._ageing.decay(timeline.end - 1 - as_of)), timeline.end - 1)
        else:
            self._streams.store(slots, totals, as_of)

    def _slots_in_use(self) -> Bools:
        in_use: Bools = self._streams.table["observations"] > 0
        self.pending.mark_slots(in_use)
        return in_use

    def _drop_idle_slots(self) -> None:
        """Those of expired streams, and of keys that found no room."""
        in_use = self._slots_in_use()
        if len(in_use) > in_use.sum() * 1.25 + _IDLE_SLOTS_TOLERATED:
            self.pending.keep_slots(in_use)
            self._streams.keep(in_use)

    def view(self, open_step: int) -> View:
        table = self._streams.table
        is_stream = table["observations"] > 0
        silence = open_step - 1 - table["as_of"][is_stream]
        statistics = self._ageing.in_model_units(
            self._ageing.after_silence(self._streams.statistics(is_stream), silence)
        )
        states = {alert: self._streams.alert_state(alert.name) for alert in self.alerts}
        return View(
            self.name,
            self.metric,
            open_step * self._step_length,
            list(compress(self._streams.keys, is_stream.tolist())),
            table["observations"][is_stream],
            (table["changed"][is_stream] + 1) * self._step_length,
            statistics,
            {alert.name: alert.rule.phases(state)[is_stream] for alert, state in states.items()},
            {
                alert.name: partial(_log_evidence, alert.rule, alert.rule.gist(state)[is_stream], statistics)
                for alert, state in states.items()
            },
        )

    def save(self, shard: int) -> SavedMetric:
        in_shard = (self._streams.table["shard"] == shard) & self._slots_in_use()
        slots = np.flatnonzero(in_shard)
        keys = list(map(self._streams.keys.__getitem__, slots.tolist()))
        alerts = {
            alert.name: SavedAlert(
                alert.settings.fingerprint,
                to_columns(self._streams.alert_state(alert.name)[slots]),
                {key: alert.latest[key] for key in alert.latest.keys() & keys},
            )
            for alert in self.alerts
        }
        streams, pending = to_columns(self._streams.table[slots]), self.pending.of_slots(in_shard)
        return SavedMetric(
            str(self.metric.source), self.metric.fingerprint, self.metric.label_names, keys, streams, alerts, pending
        )

    def restore(self, saved: SavedMetric) -> set[str]:
        """Returns the alerts that go on as they were."""
        table = from_columns(saved.streams, self._streams.table.dtype, len(saved.keys))
        slots = self._streams.slots_of(saved.keys, table["shard"])
        self._streams.table[slots] = table
        self.pending.add(saved.pending, slots)
        kept = set()
        for alert in self.alerts:
            stored = saved.alerts.get(alert.name)
            if stored and stored.fingerprint == alert.settings.fingerprint:
                state = self._streams.alert_state(alert.name)
                state[slots] = from_columns(stored.state, state.dtype, len(slots))
                alert.latest |= stored.latest
                kept.add(alert.name)
        return kept


def _log_evidence(rule: Rule, gist: Floats, statistics: Statistics, streams: Ints) -> Floats:
    return rule.log_evidence(gist[streams], statistics[streams])
