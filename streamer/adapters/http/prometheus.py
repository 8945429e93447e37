"""The series at /metrics."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeAlias

import numpy as np
from prometheus_client import Metric, ProcessCollector, generate_latest

from streamer.adapters.labels import prometheus_names
from streamer.adapters.status import Status, Vitals
from streamer.alerts.rule import FIRING
from streamer.arrays import Floats, Ints
from streamer.engine.clock import SourceClock
from streamer.engine.judge.records import Record, labels_of
from streamer.engine.judge.view import View
from streamer.engine.log import LABEL_SEPARATOR
from streamer.engine.paging import Incident
from streamer.times import SECOND

SERIES = {
    "streamer_estimate": "The posterior mean.",
    "streamer_interval_lower": "The lower end of the credible interval.",
    "streamer_interval_upper": "The upper end of the credible interval.",
    "streamer_observations_total": "Events folded into the stream.",
    "streamer_hypothesis_probability": "The posterior probability of the alert's hypothesis.",
    "streamer_alert_firing": "1 while the alert fires, and otherwise 0.",
    "streamer_experiment_probability_best": "The posterior probability that the arm is the best.",
    "streamer_experiment_expected_loss": "What choosing the arm is expected to lose against the best.",
    "streamer_experiment_relative_lift": "The arm's median difference from the control, as a share of the control.",
    "streamer_events_total": "Events read.",
    "streamer_rejected_events_total": "Events that at least one metric rejected.",
    "streamer_late_events_total": "Events counted in a later step than their own.",
    "streamer_lost_events_total": "Events deleted before they were read.",
    "streamer_watermark_timestamp_seconds": "The event time up to which steps are closed.",
    "streamer_lag_events": "Events that wait to be read, over all workers.",
    "streamer_ready": "1 while /readyz answers 200, and otherwise 0.",
    "streamer_stuck": "1 while the worker makes no progress, and otherwise 0.",
    "streamer_shards": "The shards of the whole service.",
    "streamer_shards_held": "The shards that the worker holds.",
    "streamer_shards_restoring": "The shards that the worker is restoring.",
    "streamer_restore_progress_ratio": "How far a restore has come, from 0 to 1, which it is when none is under way.",
    "streamer_snapshot_age_seconds": "The time since the worker's last snapshot.",
    "streamer_undelivered_alerts": "Alerts that wait for a receiver.",
}
_RESERVED_LABELS = ("metric", "alert", "le", "quantile")


_SAMPLES_AT_ONCE = 10_000

Sample: TypeAlias = tuple[dict[str, str], float]


def exposition(
    status: Status,
    vitals: Vitals,
    views: list[View],
    tests: list[Record],
    clocks: Mapping[str, SourceClock],
    held: Collection[Incident],
) -> Iterator[bytes]:
    """In pieces, since the whole would take gigabytes for a million streams.

    `held` are old firings that may yet prove to have ended, and must not page through Prometheus either.
    """
    samples: dict[str, list[Iterable[Sample]]] = {name: [] for name in SERIES}
    for view in views:
        for name, shared, values in _stream_series(view, held):
            samples[name].append(_of_streams(view, shared, values))
    for name, labels, value in chain.from_iterable(map(_experiment_series, tests)):
        samples[name].append([(labels, value)])
    for source, clock in clocks.items():
        for name, value in _source_series(clock):
            samples[name].append([({"source": source}, value)])
        samples["streamer_lag_events"].append([({"source": source}, vitals.lag_events.get(source, 0))])
    for name, figure in _worker_series(status, vitals).items():
        samples[name].append([] if figure is None else [({}, figure)])
    for name, parts in samples.items():
        remaining, is_first = chain.from_iterable(parts), True
        while piece := list(islice(remaining, _SAMPLES_AT_ONCE)):
            text = generate_latest(_Piece(name, piece))
            # The HELP and TYPE lines may stand only once.
            yield text if is_first else text.split(b"\n", 2)[2]
            is_first = False
    yield generate_latest(ProcessCollector(registry=None))


@dataclass
class _Piece:
    name: str
    samples: list[Sample]

    def collect(self) -> Iterator[Metric]:
        kind = "counter" if self.name.endswith("_total") else "gauge"
        family = Metric(self.name.removesuffix("_total"), SERIES[self.name], kind)
        for labels, value in self.samples:
            family.add_sample(self.name, labels, value)
        yield family


def _of_streams(view: View, shared: dict[str, str], values: Floats | Ints) -> Iterator[Sample]:
    """A figure that does not exist has no series, which queries handle better than NaN."""
    names = prometheus_names(view.metric.label_names, _RESERVED_LABELS)
    for key, value in zip(view.keys, values.tolist(), strict=True):
        if math.isfinite(value):
            yield dict(zip(names, key.split(LABEL_SEPARATOR), strict=False)) | shared, value


def _stream_series(view: View, held: Collection[Incident]) -> Iterator[tuple[str, dict[str, str], Floats | Ints]]:
    model, labels = view.metric.inference, {"metric": view.name}
    estimate = model.estimate(view.statistics, model.quantities[0], view.metric.interval_level)
    yield "streamer_estimate", labels, estimate.mean
    yield "streamer_interval_lower", labels, estimate.lower
    yield "streamer_interval_upper", labels, estimate.upper
    yield "streamer_observations_total", labels, view.observations
    for name, alert in view.metric.alerts.items():
        is_firing = view.phases[name] == FIRING
        for stream in np.flatnonzero(is_firing).tolist():
            own = tuple(sorted(labels_of(view.metric, view.keys[stream]).items()))
            is_firing[stream] = (view.name, name, own) not in held
        probability = alert.hypothesis.probability(model, view.statistics)
        yield "streamer_hypothesis_probability", labels | {"alert": name}, probability
        yield "streamer_alert_firing", labels | {"alert": name}, is_firing.astype(np.int64)


def _experiment_series(test: Record) -> Iterator[tuple[str, dict[str, str], float]]:
    own = dict(sorted(test["labels"].items()))
    labels = dict(zip(prometheus_names(own, ("le", "quantile")), own.values(), strict=True))
    for arm, figures in test["arms"].items():
        for figure in ("probability_best", "expected_loss", "relative_lift"):
            if figures[figure] is not None:
                yield (
                    f"streamer_experiment_{figure}",
                    labels | {"experiment": test["experiment"], "arm": arm},
                    figures[figure],
                )


def _source_series(clock: SourceClock) -> Iterator[tuple[str, float]]:
    yield "streamer_events_total", clock.counters.events
    yield "streamer_rejected_events_total", clock.counters.rejected
    yield "streamer_late_events_total", clock.counters.late
    yield "streamer_lost_events_total", clock.counters.lost
    if clock.time is not None:
        yield "streamer_watermark_timestamp_seconds", clock.time / SECOND


def _worker_series(status: Status, vitals: Vitals) -> dict[str, float | None]:
    return {
        "streamer_ready": not (status.trouble or vitals.is_stuck),
        "streamer_stuck": vitals.is_stuck,
        "streamer_shards": status.config.shards,
        "streamer_shards_held": vitals.shards_held,
        "streamer_shards_restoring": vitals.shards_restoring,
        "streamer_restore_progress_ratio": vitals.restore_progress,
        "streamer_snapshot_age_seconds": vitals.snapshot_age_seconds,
        "streamer_undelivered_alerts": vitals.undelivered_alerts,
    }
