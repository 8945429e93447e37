"""Follows the log for a set of shards."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy

import numpy as np

from streamer.config import Config, Experiment, Metric
from streamer.engine.clock import SourceClock
from streamer.engine.judge.experiments.experiment import ExperimentJudge
from streamer.engine.judge.panel import Panel
from streamer.engine.judge.records import Record, rejected_records, sortable_time
from streamer.engine.judge.snapshot import Snapshot
from streamer.engine.judge.view import View
from streamer.engine.log import Cut, Definitions, Doubt, Entry
from streamer.errors import StateError
from streamer.times import format_duration

MAX_PENDING_ROWS = 1_000_000
"""Past this, partitions that are ahead wait for the one that is behind."""
RECENT_REJECTIONS = 200


class Judge:
    """Its state after any entry depends on the log alone, not on when `settle` was called or on restores.

    Each shard joins when the log reaches its snapshot. One without a snapshot needs the log from its start.
    """

    def __init__(
        self,
        config: Config,
        shards: Sequence[int],
        snapshots: Iterable[Snapshot] = (),
        *,
        untimed: Collection[str] = (),
    ) -> None:
        """The config's definitions hold until the log has its own. `untimed` sources' steps are batches of rows."""
        self.shards, self._untimed = sorted(shards), untimed
        self._waiting = sorted(snapshots, key=lambda snapshot: -snapshot.offset)
        self._holds_shard = np.zeros(config.shards, bool)
        self._holds_shard[list({*shards} - {snapshot.shard for snapshot in self._waiting})] = True
        self.clocks: dict[str, SourceClock] = {}
        self.recent_rejections: deque[Record] = deque(maxlen=RECENT_REJECTIONS)
        self.is_defined = False
        """Whether its definitions are the log's."""
        self._closed: dict[str, int | None] = {}
        self._whole_from: dict[str, int] = {}
        self._rows_ahead: dict[str, list[tuple[int, int]]] = {}
        """The step that each cut ahead of the clock has passed, and its rows in all shards."""
        self._records: list[Record] = []
        self._restarted: set[str] = set()
        self._seat(config, {})
        self.offset = 0 if self._holds_shard.any() or not self._waiting else self._waiting[-1].offset
        """The next entry of the log."""
        self._join_shards()

    @property
    def config(self) -> Config:
        return self._panel.config

    @property
    def experiments(self) -> dict[str, ExperimentJudge]:
        """Those on the shards that it holds."""
        return self._panel.experiments

    def apply(self, offset: int, entry: Entry) -> None:
        if isinstance(entry, Cut):
            if entry.definitions_id == self.config.definitions_id and self.clocks[entry.source].accepts(entry):
                self._accept(entry, self.clocks[entry.source])
        elif isinstance(entry, Doubt) and entry.source in self.config.used_sources:
            self.clocks[entry.source].doubt(entry)
        elif isinstance(entry, Definitions):
            self._define(entry.text)
        self.offset = offset + 1
        self._join_shards()

    def check(self, config: Config) -> None:
        """Raises unless the state can follow a change to that config."""
        for name, source in config.used_sources.items():
            if self.is_defined and name in self.clocks and (stored := self.clocks[name].step_length) != source.step:
                raise StateError(
                    f"sources.{name}.step: the stored state has steps of {format_duration(stored)}. "
                    "Set it back, or give the source another name to start it afresh."
                )

    def rehearse(self) -> None:
        for metric in self._panel.metrics.values():
            metric.rehearse()

    def settle(self) -> list[Record]:
        """Closes every step that can close. Returns the alerts, rejections and tombstones since the last call."""
        self._close_steps()
        records, self._records = self._records, []
        return records

    @property
    def is_restored(self) -> bool:
        return not self._waiting

    @property
    def reports_on_sources(self) -> bool:
        """All workers read the same rejections and counters; the holder of the first shard speaks for them."""
        return bool(self._holds_shard[0])

    def is_backed_up(self, source: str) -> bool:
        """A worker that holds no shard must also wait for those that do."""
        for_each_shard = sum(rows for _, rows in self._rows_ahead.get(source, ())) // self.config.shards
        return max(self._panel.pending_rows(source), for_each_shard) > MAX_PENDING_ROWS

    def views(self) -> list[View]:
        closed = ((metric, self._closed[str(metric.metric.source)]) for metric in self._panel.metrics.values())
        return [metric.view(step) for metric, step in closed if step is not None]

    def latest_alerts(self) -> list[Record]:
        """The last record of each alert on each stream."""
        alerts = (alert for metric in self._panel.metrics.values() for alert in metric.alerts)
        records = [record for alert in alerts for record in alert.latest.values()]
        return records + [record for experiment in self.experiments.values() for record in experiment.alerts]

    def tests(self) -> list[tuple[str, str]]:
        """Each experiment's name, with the key of each of its label sets."""
        held = (name for name in self.config.experiments if name in self.experiments)
        return [(name, key) for name in held for key in self.experiments[name].keys]

    def holds_test(self, name: str, key: str) -> bool:
        return name in self.experiments and key in self.experiments[name]

    def experiment_record(self, name: str, key: str) -> Record:
        return self.experiments[name].record(key, self.clocks[self.config.source_of(name)].time)

    def notices(self) -> Iterator[str]:
        """What the user should be told, once."""
        for place in self._restarted:
            yield f"{place} now counts something else than the stored state did, so it starts afresh"
        yield from self._panel.notices()

    def snapshot(self, shard: int, undelivered: dict[str, list[Record]] | None = None) -> Snapshot:
        """Store it only after the records from `settle` are published, or a crash would lose them."""
        assert self.is_restored
        assert not self._records
        assert all(step == self.clocks[source].open_step for source, step in self._closed.items())
        return self._snapshot(shard, undelivered or {})

    def _snapshot(self, shard: int, undelivered: dict[str, list[Record]]) -> Snapshot:
        return Snapshot(
            shard,
            self.config.shards,
            self.offset,
            self.config.definitions,
            self.clocks,
            self._whole_from,
            *self._panel.save(shard),
            undelivered,
            list(self.recent_rejections) if shard == 0 else [],
        )

    def _accept(self, cut: Cut, clock: SourceClock) -> None:
        self._panel.add(cut, self._holds_shard, clock.open_step)
        clock.record(cut)
        if cut.tallies and cut.progress.passed is not None and not clock.holds_back(cut.partition):
            rows = sum(len(tally.rows) for tally in cut.tallies.values())
            self._rows_ahead.setdefault(cut.source, []).append((cut.progress.passed, rows))
        if self.reports_on_sources:
            rejected = rejected_records(cut.source, cut.rejections)
            self._records += rejected
            self.recent_rejections += rejected

    def _close_steps(self) -> None:
        records: list[Record] = []
        for source, closed in self._closed.items():
            for start, end, doubt in self.clocks[source].take_runs(closed):
                records += self._panel.close(source, start, end, doubt, self._whole_from)
                self._closed[source] = end
                self._rows_ahead[source] = [each for each in self._rows_ahead.get(source, ()) if each[0] > end]
        self._records += sorted((record for record in records if record["type"] == "alert"), key=alert_order)
        self._records += [record for record in records if record["type"] != "alert"]

    def _define(self, definitions: str) -> None:
        """Every partition switches at this entry, since a cut that was made under other definitions is made again."""
        config = self.config.redefined(definitions)
        if not self.is_defined:
            self.is_defined, self.clocks = True, {}
            self._seat(config, {})
        elif config is not self.config:
            self._close_steps()
            before = self._panel
            self._note_fresh_starts(config)
            self._seat(config, {shard: self._snapshot(shard, {}) for shard in self._held_shards()})
            self._records += before.tests_missing_from(self._panel)

    def _note_fresh_starts(self, config: Config) -> None:
        recounted = _recounted(self.config.metrics, config.metrics)
        self._restarted |= {f"metrics.{name}" for name in recounted}
        self._restarted |= {f"experiments.{name}" for name in _recounted(self.config.experiments, config.experiments)}
        continued = (self.config.metrics.keys() & config.metrics.keys()) - recounted
        self._whole_from = {name: step for name, step in self._whole_from.items() if name in continued}
        for name in sorted(config.metrics.keys() - continued):
            clock = self.clocks.get(config.source_of(name))
            if clock and clock.latest is not None:
                self._whole_from[name] = clock.latest // clock.step_length + 1

    def _seat(self, config: Config, snapshots: dict[int, Snapshot]) -> None:
        # A source that is no longer read keeps its clock, so that it resumes if it returns.
        self.clocks = {name: SourceClock(source.step) for name, source in config.used_sources.items()} | self.clocks
        self._closed = {source: self.clocks[source].open_step for source in config.used_sources}
        panel = Panel(config, self._untimed)
        for shard in self._held_shards():
            self._records += panel.take(shard, snapshots.get(shard))
        self._panel: Panel = panel

    def _held_shards(self) -> list[int]:
        return np.flatnonzero(self._holds_shard).tolist()

    def _join_shards(self) -> None:
        while self._waiting and self._waiting[-1].offset <= self.offset:
            snapshot = self._waiting.pop()
            if snapshot.shard_count != self.config.shards:
                raise StateError(
                    f"shards: the stored state has {snapshot.shard_count} shards, not {self.config.shards}. "
                    "Set it back, or start afresh under another name (embedded: another state_dir)."
                )
            if self.is_defined:
                self._close_steps()
            else:
                self.is_defined, self.clocks, self._whole_from = True, deepcopy(snapshot.clocks), snapshot.whole_from
                self._seat(self.config.redefined(snapshot.definitions), {})
            if snapshot.shard in self.shards:
                self._holds_shard[snapshot.shard] = True
                self._records += self._panel.take(snapshot.shard, snapshot)
                self.recent_rejections += snapshot.recent_rejections


def _recounted(old: Mapping[str, Metric | Experiment], new: Mapping[str, Metric | Experiment]) -> set[str]:
    return {name for name in old.keys() & new.keys() if old[name].fingerprint != new[name].fingerprint}


def alert_order(record: Record) -> tuple[object, ...]:
    return sortable_time(record), record["metric"], record["alert"], sorted(record["labels"].items())
