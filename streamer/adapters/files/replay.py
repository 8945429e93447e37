"""Runs the engine over events in any order: folds them all, sorts the partial sums by step, and judges those."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace

import numpy as np

from streamer.adapters.clock import now
from streamer.adapters.files.chunk import Chunk
from streamer.adapters.files.spool import temporary_spool
from streamer.adapters.files.tables import Wanted
from streamer.adapters.files.tally_spool import TallySpool
from streamer.adapters.service.feed import warn_of_absent_fields
from streamer.config import Config, Metric
from streamer.engine.fold.fold import MAX_CUT_EVENTS, Fold, Head
from streamer.engine.fold.query import fields_read
from streamer.engine.judge.judge import Judge
from streamer.engine.judge.records import Record, rejected_records
from streamer.engine.log import Counters, Cut, Doubt, Progress, Tally, partition_name
from streamer.errors import UsageError
from streamer.times import SECOND, YEAR

log = logging.getLogger(__name__)

ROWS_PER_STEP = 1000
"""For a source without a time."""
_DAYS_AS_NUMBERS = {(36_000, 50_000): "spreadsheet", (1900_00_00, 2100_00_00): "%Y%m%d"}
_STREAMS_AT_ONCE = 5000


def wanted_by(config: Config, source: str, *, keep_other_columns: bool = False) -> Wanted:
    settings = config.sources[source]
    return Wanted(fields_read(settings, config.taps_of(source)), keep_other_columns, settings.time)


class Replay:
    def __init__(self, config: Config, sources: Iterable[str]) -> None:
        if problems := [problem for source in sources for problem in _needs_of_a_clock(config, source)]:
            raise UsageError("\n".join(problems))
        self._config = config
        self._untimed = {name for name, source in config.sources.items() if not source.time}
        self._judge = Judge(config, range(config.shards), untimed=self._untimed)
        self.counters: dict[str, Counters] = {}
        """`late` is the number of events that would be late if they came live in this order."""

    def run(self, source: str, chunks: Iterable[Chunk], on_progress: Callable[[float], None]) -> Iterator[Record]:
        """Yields the rejected records, and then the alerts. Call it once for each source."""
        with temporary_spool() as storage:
            spool = TallySpool(storage, self._config.taps_of(source))
            last_step = yield from self._fold(source, chunks, spool)
            if last_step is None:
                return
            for tallies, step, share in spool.in_order():
                yield from self._judge_up_to(source, step, tallies)
                on_progress(share)
            # The file may end in the middle of its last step.
            self._judge.apply(self._judge.offset, Doubt(source, last_step, last_step + 1, is_blind=False))
            yield from self._judge_up_to(source, last_step + 1, {})

    @property
    def refused_experiments(self) -> list[str]:
        return [name for name, experiment in self._judge.experiments.items() if experiment.refusal]

    def summaries(self) -> Iterator[Record]:
        for notice in self._judge.notices():
            log.warning("%s", notice)
        for view in self._judge.views():
            streams = view.in_label_order()
            for start in range(0, len(streams), _STREAMS_AT_ONCE):
                yield from map(self._without_false_times, view.summaries(streams[start : start + _STREAMS_AT_ONCE]))
        for name, key in self._judge.tests():
            if self._config.source_of(name) in self.counters:
                yield self._without_false_times(self._judge.experiment_record(name, key))

    def _fold(self, source: str, chunks: Iterable[Chunk], spool: TallySpool) -> Generator[Record, None, int | None]:
        """Returns the last step that has an event."""
        # Simulated history may run past today, but a time in another century is a mistake.
        fold = Fold(self._config, source, "replay", is_live=False, max_lead=YEAR)
        head, counters, last_step = Head(source, {}, Progress()), Counters(), None
        for chunk in chunks:
            yield from rejected_records(source, chunk.unusable)
            unusable = sum(rejection.count for rejection in chunk.unusable)
            counters += Counters(events=unusable, rejected=unusable)
            for start in range(0, len(chunk.events), MAX_CUT_EVENTS):
                events = chunk.events[start : start + MAX_CUT_EVENTS]
                rows = head.progress.next_offset + np.arange(len(events))
                events = replace(events, arrived=rows // ROWS_PER_STEP * self._config.sources[source].step)
                cut = fold.fold(events, int(rows[-1]) + 1, head, self._now(source)).cut
                head, counters = head.after(cut), counters + cut.counters
                if len(cut.event_steps):
                    last_step = int(cut.event_steps.max(initial=cut.event_steps[0] if last_step is None else last_step))
                spool.add(cut.tallies)
                yield from rejected_records(source, cut.rejections)
        self.counters[source] = counters
        warn_of_absent_fields(source, fold.reader.absent_fields, fold.reader.objects_read)
        time = self._config.sources[source].time
        for (least, most), pattern in _DAYS_AS_NUMBERS.items():
            if time and not time.format and least < (head.progress.latest or 0) / SECOND < most:
                log.warning(
                    "%s: the times are read as seconds of 1970; for days, set time.format to %s", source, pattern
                )
        return last_step

    def _now(self, source: str) -> int:
        return now() if self._config.sources[source].time else 2**62

    def _judge_up_to(self, source: str, step: int, tallies: dict[str, Tally]) -> Iterator[Record]:
        place = source, partition_name(source, 0), None, Progress(passed=step), {source: 1}
        cut = Cut(*place, self._config.definitions_id, tallies=tallies)
        self._judge.apply(self._judge.offset, cut)
        return (self._without_false_times(record) for record in self._judge.settle() if record["type"] == "alert")

    def _without_false_times(self, record: Record) -> Record:
        if self._config.source_of(record.get("metric") or record["experiment"]) not in self._untimed:
            return record
        arms = (
            {"arms": {name: arm | {"last_seen": None} for name, arm in record["arms"].items()}}
            if "arms" in record
            else {}
        )
        return record | dict.fromkeys(record.keys() & {"time", "onset"}) | arms


def _needs_of_a_clock(config: Config, source: str) -> Iterator[str]:
    if config.sources[source].time is None:
        places = [
            f"metrics.{name}.{key}"
            for name, each in config.metrics_of(source).items()
            for key in _keys_that_need_a_clock(each)
        ]
        for name, experiment in config.experiments_of(source).items():
            places += [
                f"experiments.{name}.{key}"
                for key in ("within", "min_duration", "start", "end")
                if getattr(experiment, key)
            ]
        yield from (f"{place}: needs the events' times; name their field in sources.{source}.time" for place in places)


def _keys_that_need_a_clock(metric: Metric) -> Iterator[str]:
    if metric.is_clocked:
        yield "per"
    if metric.half_life:
        yield "half_life"
    yield from (f"alerts.{name}" for name, alert in metric.alerts.items() if alert.kind == "change")
    if metric.expire_after:
        yield "expire_after"
    yield from (f"alerts.{name}.during" for name, alert in metric.alerts.items() if alert.during)
    yield from (f"alerts.{name}.for" for name, alert in metric.alerts.items() if alert.hold)
