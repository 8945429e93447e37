"""Follows the log for a set of shards."""

from collections.abc import Iterator, Sequence
from copy import deepcopy

import numpy as np

from streamer.config import Config
from streamer.engine.clock import SourceClock
from streamer.engine.judge.metric import MetricJudge
from streamer.engine.judge.records import Record, rejected_records, withdrawn
from streamer.engine.judge.snapshot import SavedMetric, Snapshot
from streamer.engine.judge.view import View
from streamer.engine.log import Cut, Entry
from streamer.errors import StateError
from streamer.times import format_duration

MAX_PENDING_ROWS = 1_000_000
"""Past this, partitions that are ahead wait for the one that is behind."""


class Judge:
    """Its state after any entry depends on the log alone, not on when `settle` was called or on restores.

    Each shard joins when the log reaches its snapshot. One without a snapshot needs the log from its start.
    """

    def __init__(self, config: Config, shards: Sequence[int], snapshots: Sequence[Snapshot] = ()) -> None:
        self._config, self.shards = config, sorted(shards)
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
        self._restarted_metrics: set[str] = set()
        self.offset = 0 if self._holds_shard.any() or not snapshots else self._waiting[-1].offset
        """The next entry of the log."""
        self._join_shards()

    def apply(self, offset: int, entry: Entry) -> None:
        if isinstance(entry, Cut):
            self._check_step(entry.source, entry.step_length)
            clock = self.clocks.setdefault(entry.source, SourceClock(entry.step_length))
            if clock.accepts(entry):
                self._accept(entry, clock)
        self.offset = offset + 1
        self._join_shards()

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
        return sum(len(metric.pending) for metric in self._metrics_of(source)) > MAX_PENDING_ROWS

    def views(self) -> list[View]:
        closed = ((metric, self._closed[str(metric.metric.source)]) for metric in self._metrics.values())
        return [metric.view(step) for metric, step in closed if step is not None]

    def latest_alerts(self) -> list[Record]:
        """The last record of each alert on each stream."""
        alerts = (alert for metric in self._metrics.values() for alert in metric.alerts)
        return [record for alert in alerts for record in alert.latest.values()]

    def notices(self) -> Iterator[str]:
        """What the user should be told, once."""
        for name, metric in self._metrics.items():
            if name in self._restarted_metrics:
                yield f"metrics.{name} now counts something else than the stored state did, so it starts afresh"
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
        return Snapshot(shard, self._config.shards, self.offset, self.clocks, metrics, undelivered or {})

    def _accept(self, cut: Cut, clock: SourceClock) -> None:
        if cut.blind_until is not None:
            # The steps that closed before the gap was known keep their evidence.
            self._close_steps()
        for metric in self._metrics_of(cut.source):
            tally = cut.tallies.get(metric.name)
            if tally and tally.fingerprint == metric.metric.fingerprint:
                metric.add(tally, self._holds_shard, clock.open_step)
            elif tally:
                self._restarted_metrics.add(metric.name)
        clock.record(cut)
        if self.reports_on_sources:
            self._records += rejected_records(cut.source, cut.rejections)

    def _close_steps(self) -> None:
        records = []
        for source, closed in self._closed.items():
            for start, end, is_blind in _runs_to_close(self.clocks[source], closed):
                for metric in self._metrics_of(source):
                    records += metric.close(start, end, is_blind=is_blind)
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

    def _restore(self, name: str, saved: SavedMetric) -> None:
        kept_alerts: set[str] = set()
        if metric := self._metrics.get(name):
            if metric.metric.fingerprint == saved.fingerprint:
                kept_alerts = metric.restore(saved)
            else:
                self._restarted_metrics.add(name)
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


def _runs_to_close(clock: SourceClock, start: int | None) -> Iterator[tuple[int | None, int, bool]]:
    """Runs of steps as (start, end, is_blind)."""
    if clock.open_step is None:
        return
    blind_end = None if clock.blind_until is None else min(clock.blind_until, clock.open_step)
    for end, is_blind in ((blind_end, True), (clock.open_step, False)):
        if end is not None and (start is None or start < end):
            yield start, end, is_blind
            start = end
