"""Follows the log for a set of shards."""

from collections.abc import Collection, Iterator, Sequence
from copy import deepcopy
from typing import cast

import numpy as np

from streamer.config import Config
from streamer.engine.clock import SourceClock
from streamer.engine.judge.experiments.experiment import ExperimentJudge
from streamer.engine.judge.metric import MetricJudge
from streamer.engine.judge.records import Record, rejected_records, shard_of, tombstone, withdrawn
from streamer.engine.judge.snapshot import SavedExperiment, SavedMetric, Snapshot
from streamer.engine.judge.view import View
from streamer.engine.log import Cut, Doubt, Entry, Tally
from streamer.errors import StateError
from streamer.times import format_duration

MAX_PENDING_ROWS = 1_000_000
"""Past this, partitions that are ahead wait for the one that is behind."""


class Judge:
    """Its state after any entry depends on the log alone, not on when `settle` was called or on restores.

    Each shard joins when the log reaches its snapshot. One without a snapshot needs the log from its start.
    """

    def __init__(
        self,
        config: Config,
        shards: Sequence[int],
        snapshots: Sequence[Snapshot] = (),
        *,
        untimed: Collection[str] = (),
    ) -> None:
        """`untimed` are the sources whose steps are only batches of rows."""
        self._config, self.shards, self._untimed = config, sorted(shards), untimed
        self._waiting = sorted(snapshots, key=lambda snapshot: -snapshot.offset)
        self._holds_shard = np.zeros(config.shards, bool)
        self._holds_shard[list({*shards} - {snapshot.shard for snapshot in snapshots})] = True
        self.clocks = {name: SourceClock(source.step) for name, source in config.used_sources.items()}
        self._closed: dict[str, int | None] = dict.fromkeys(self.clocks)
        self._metrics = {
            name: MetricJudge(name, metric, config.sources[str(metric.source)].step, config.shards)
            for name, metric in config.metrics.items()
        }
        self._records: list[Record] = []
        self._restarted: set[str] = set()
        self.experiments: dict[str, ExperimentJudge] = {}
        """Those on the shards that it holds."""
        for shard in np.flatnonzero(self._holds_shard).tolist():
            self._take_experiments(shard, {})
        self.offset = 0 if self._holds_shard.any() or not snapshots else self._waiting[-1].offset
        """The next entry of the log."""
        self._join_shards()

    def apply(self, offset: int, entry: Entry) -> None:
        if isinstance(entry, Cut):
            self._check_step(entry.source, entry.step_length)
            clock = self.clocks.setdefault(entry.source, SourceClock(entry.step_length))
            if clock.accepts(entry):
                self._accept(entry, clock)
        elif isinstance(entry, Doubt) and entry.source in self.clocks:
            self.clocks[entry.source].doubt(entry)
        self.offset = offset + 1
        self._join_shards()

    def rehearse(self) -> None:
        for metric in self._metrics.values():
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
        rows = sum(len(metric.pending) for metric in self._metrics_of(source))
        return rows + sum(each.pending_rows for each in self._experiments_of(source)) > MAX_PENDING_ROWS

    def views(self) -> list[View]:
        closed = ((metric, self._closed[str(metric.metric.source)]) for metric in self._metrics.values())
        return [metric.view(step) for metric, step in closed if step is not None]

    def latest_alerts(self) -> list[Record]:
        """The last record of each alert on each stream."""
        alerts = (alert for metric in self._metrics.values() for alert in metric.alerts)
        records = [record for alert in alerts for record in alert.latest.values()]
        return records + [record for experiment in self.experiments.values() for record in experiment.alerts]

    def tests(self) -> list[tuple[str, str]]:
        """Each experiment's name, with the key of each of its label sets."""
        return [
            (name, key)
            for name in self._config.experiments
            if name in self.experiments
            for key in self.experiments[name].keys
        ]

    def experiment_record(self, name: str, key: str) -> Record:
        return self.experiments[name].record(key, self.clocks[self._config.source_of(name)].time)

    def notices(self) -> Iterator[str]:
        """What the user should be told, once."""
        for place in self._restarted:
            yield f"{place} now counts something else than the stored state did, so it starts afresh"
        for name, experiment in self.experiments.items():
            if experiment.is_reopened:
                yield f"experiments.{name} has new rules, so its data are judged anew from the next subject on"
            if experiment.refusal:
                yield f"experiments.{name} has stopped counting: {experiment.refusal}"
        for name, metric in self._metrics.items():
            if metric.roster.has_overflowed:
                yield (
                    f"metrics.{name} has more label sets than max_streams allows; "
                    "the rest are pooled in _overflow streams, which never alert"
                )

    def snapshot(self, shard: int, undelivered: dict[str, list[Record]] | None = None) -> Snapshot:
        """Store it only after the records from `settle` are published, or a crash would lose them."""
        assert self.is_restored
        assert not self._records
        assert all(step == self.clocks[source].open_step for source, step in self._closed.items())
        metrics = {name: metric.save(shard) for name, metric in self._metrics.items()}
        experiments = {name: self.experiments[name].save() for name in self._experiments_on(shard)}
        return Snapshot(shard, self._config.shards, self.offset, self.clocks, metrics, experiments, undelivered or {})

    def _accept(self, cut: Cut, clock: SourceClock) -> None:
        for metric in self._metrics_of(cut.source):
            tally = cut.tallies.get(metric.name)
            if tally and tally.fingerprint == metric.metric.fingerprint:
                metric.add(tally, self._holds_shard, clock.open_step)
            elif tally:
                self._restarted.add(f"metrics.{metric.name}")
        for experiment in self._experiments_of(cut.source):
            tallies = {part: cut.tallies.get(experiment.name + part) for part in experiment.config.taps}
            if all(
                tally and tally.fingerprint == experiment.config.taps[part].fingerprint
                for part, tally in tallies.items()
            ):
                experiment.add(cast(dict[str, Tally], tallies), clock.open_step)
        clock.record(cut)
        if self.reports_on_sources:
            self._records += rejected_records(cut.source, cut.rejections)

    def _close_steps(self) -> None:
        records = []
        for source, closed in self._closed.items():
            for start, end, doubt in self.clocks[source].take_runs(closed):
                for metric in self._metrics_of(source):
                    records += metric.close(start, end, doubt)
                for experiment in self._experiments_of(source):
                    records += experiment.close(end)
                self._closed[source] = end
        self._records += sorted((record for record in records if record["type"] == "alert"), key=alert_order)
        self._records += [record for record in records if record["type"] != "alert"]

    def _join_shards(self) -> None:
        while self._waiting and self._waiting[-1].offset <= self.offset:
            snapshot = self._waiting.pop()
            self._check_snapshot(snapshot)
            self._close_steps()
            self.clocks |= deepcopy(snapshot.clocks)
            self._closed = {source: self.clocks[source].open_step for source in self._closed}
            if snapshot.shard in self.shards:
                self._holds_shard[snapshot.shard] = True
                for name, saved in snapshot.metrics.items():
                    self._restore(name, saved)
                self._take_experiments(snapshot.shard, snapshot.experiments)

    def _take_experiments(self, shard: int, stored: dict[str, SavedExperiment]) -> None:
        for name in self._experiments_on(shard):
            config, source, saved = self._config.experiments[name], self._config.source_of(name), stored.get(name)
            if saved and saved.fingerprint != config.fingerprint:
                self._restarted.add(f"experiments.{name}")
                saved = None
            step_length, is_timed = self._config.sources[source].step, source not in self._untimed
            self.experiments[name] = ExperimentJudge(name, config, step_length, saved, is_timed=is_timed)

    def _experiments_on(self, shard: int) -> list[str]:
        return [
            name for name in self._config.experiments if shard_of({"experiment": name}, self._config.shards) == shard
        ]

    def _experiments_of(self, source: str) -> list[ExperimentJudge]:
        return [experiment for experiment in self.experiments.values() if experiment.config.source == source]

    def _restore(self, name: str, saved: SavedMetric) -> None:
        kept_alerts: set[str] = set()
        if metric := self._metrics.get(name):
            if metric.metric.fingerprint == saved.fingerprint:
                kept_alerts = metric.restore(saved)
            else:
                self._restarted.add(f"metrics.{name}")
        if not (metric and metric.metric.fingerprint == saved.fingerprint):
            self._records += [tombstone(name, saved.label_names, key) for key in saved.keys]
        self._records += [
            withdrawn(record, self.clocks[saved.source].time or 0, "removed", "its rule has been changed or removed")
            for alert in saved.alerts.keys() - kept_alerts
            for record in saved.alerts[alert].latest.values()
            if record["state"] == "firing"
        ]

    def _metrics_of(self, source: str) -> list[MetricJudge]:
        return [metric for metric in self._metrics.values() if metric.metric.source == source]

    def _check_snapshot(self, snapshot: Snapshot) -> None:
        if snapshot.shard_count != self._config.shards:
            raise StateError(
                f"shards: the stored state has {snapshot.shard_count} shards, not {self._config.shards}. "
                "Set it back, or start afresh under another name (embedded: another state_dir)."
            )
        for source, clock in snapshot.clocks.items():
            self._check_step(source, clock.step_length)

    def _check_step(self, source: str, stored: int) -> None:
        if source in self._config.used_sources and stored != self._config.sources[source].step:
            raise StateError(
                f"sources.{source}.step: the stored state has steps of {format_duration(stored)}. "
                "Set it back, or give the source another name to start it afresh."
            )


def alert_order(record: Record) -> tuple[object, ...]:
    return record["time"].removesuffix("Z"), record["metric"], record["alert"], sorted(record["labels"].items())
