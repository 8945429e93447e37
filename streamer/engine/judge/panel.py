"""The judges of one config's metrics and experiments."""

from collections.abc import Collection, Iterator

from streamer.arrays import Bools
from streamer.config import Config
from streamer.engine.judge.experiments.experiment import ExperimentJudge
from streamer.engine.judge.metric import MetricJudge
from streamer.engine.judge.records import Record, labels_of, shard_of, tombstone, withdrawn
from streamer.engine.judge.snapshot import SavedExperiment, SavedMetric, Snapshot
from streamer.engine.log import Cut, Doubt


class Panel:
    def __init__(self, config: Config, untimed: Collection[str]) -> None:
        self.config, self._untimed = config, untimed
        self.metrics = {
            name: MetricJudge(name, metric, config.sources[str(metric.source)].step, config.shards)
            for name, metric in config.metrics.items()
        }
        self.experiments: dict[str, ExperimentJudge] = {}
        """Those on the shards that it holds."""

    def add(self, cut: Cut, holds_shard: Bools, open_step: int | None) -> None:
        for metric in self._metrics_of(cut.source):
            if tally := cut.tallies.get(metric.name):
                metric.add(tally, holds_shard, open_step)
        for experiment in self._experiments_of(cut.source):
            tallies = {part: cut.tallies.get(experiment.name + part) for part in experiment.config.taps}
            experiment.add({part: tally for part, tally in tallies.items() if tally}, open_step)

    def close(
        self, source: str, start: int | None, end: int, doubt: Doubt | None, whole_from: dict[str, int]
    ) -> Iterator[Record]:
        for metric in self._metrics_of(source):
            first = start
            if (whole := whole_from.get(metric.name)) is not None and (start is None or start < whole):
                first = min(whole, end)
                yield from metric.close(start, first, Doubt(source, first, first))
            if first != end:
                yield from metric.close(first, end, doubt)
        for experiment in self._experiments_of(source):
            yield from experiment.close(end)

    def pending_rows(self, source: str) -> int:
        rows = sum(len(metric.pending) for metric in self._metrics_of(source))
        return rows + sum(each.pending_rows for each in self._experiments_of(source))

    def save(self, shard: int) -> tuple[dict[str, SavedMetric], dict[str, SavedExperiment]]:
        experiments = {name: each.save() for name, each in self.experiments.items() if self._shard_of(name) == shard}
        return {name: metric.save(shard) for name, metric in self.metrics.items()}, experiments

    def take(self, shard: int, snapshot: Snapshot | None) -> list[Record]:
        """Returns the records that take back whatever has no place in this config."""
        stored = snapshot.experiments if snapshot else {}
        for name, config in self.config.experiments.items():
            if self._shard_of(name) == shard:
                source, saved = self.config.source_of(name), stored.get(name)
                self.experiments[name] = ExperimentJudge(
                    name,
                    config,
                    self.config.sources[source].step,
                    saved if saved and saved.fingerprint == config.fingerprint else None,
                    is_timed=source not in self._untimed,
                )
        if not snapshot:
            return []
        return [
            record
            for name, saved in snapshot.metrics.items()
            for record in self._restore(name, saved, snapshot.clocks[saved.source].time or 0)
        ]

    def tests_missing_from(self, other: "Panel") -> Iterator[Record]:
        """As tombstones."""
        for name, experiment in self.experiments.items():
            kept = other.experiments[name].keys if name in other.experiments else []
            for key in sorted({*experiment.keys} - {*kept}):
                yield {"type": "tombstone", "experiment": name, "labels": labels_of(experiment.config, key)}

    def notices(self) -> Iterator[str]:
        for name, experiment in self.experiments.items():
            if experiment.is_reopened:
                yield f"experiments.{name} has new rules, so its data are judged anew from the next subject on"
            if experiment.refusal:
                yield f"experiments.{name} has stopped counting: {experiment.refusal}"
        for name, metric in self.metrics.items():
            if metric.roster.has_overflowed:
                yield (
                    f"metrics.{name} has more label sets than max_streams allows; "
                    "the rest are pooled in _overflow streams, which never alert"
                )

    def _restore(self, name: str, saved: SavedMetric, time: int) -> Iterator[Record]:
        metric, kept_alerts = self.metrics.get(name), set[str]()
        if metric and metric.metric.fingerprint == saved.fingerprint:
            kept_alerts = metric.restore(saved)
        else:
            yield from (tombstone(name, saved.label_names, key) for key in saved.keys)
        for alert in sorted(saved.alerts.keys() - kept_alerts):
            for record in saved.alerts[alert].latest.values():
                if record["state"] == "firing":
                    yield withdrawn(record, time, "removed", "its rule has been changed or removed")

    def _shard_of(self, experiment: str) -> int:
        return shard_of({"experiment": experiment}, self.config.shards)

    def _metrics_of(self, source: str) -> list[MetricJudge]:
        return [metric for metric in self.metrics.values() if metric.metric.source == source]

    def _experiments_of(self, source: str) -> list[ExperimentJudge]:
        return [experiment for experiment in self.experiments.values() if experiment.config.source == source]
