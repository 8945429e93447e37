"""The series at /metrics, and which of them fit under the cap."""

import logging
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate, chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from prometheus_client import ProcessCollector, generate_latest

from streamer.adapters.http.exposition import Samples, family, label_sets
from streamer.adapters.labels import prometheus_names
from streamer.adapters.service.status import Vitals
from streamer.alerts.rule import FIRING
from streamer.arrays import Bools, Ints
from streamer.config import Config
from streamer.engine.clock import SourceClock
from streamer.engine.judge.paging import Incident
from streamer.engine.judge.records import Record, labels_of
from streamer.engine.judge.view import View
from streamer.engine.log import LABEL_SEPARATOR
from streamer.times import SECOND

log = logging.getLogger(__name__)

SERIES: dict[tuple[str, ...], dict[str, str]] = {
    ("metric",): {
        "streamer_estimate": "The posterior mean.",
        "streamer_interval_lower": "The lower end of the credible interval.",
        "streamer_interval_upper": "The upper end of the credible interval.",
        "streamer_observations_total": "Events folded into the stream.",
        "streamer_omitted_streams": "How many of a metric's streams, or an experiment's tests, max_series leaves out.",
    },
    ("metric", "alert"): {
        "streamer_hypothesis_probability": "The posterior probability of the alert's hypothesis.",
        "streamer_alert_firing": "1 while the alert fires, and otherwise 0.",
    },
    ("experiment", "arm"): {
        "streamer_experiment_probability_best": "The posterior probability that the arm is the best.",
        "streamer_experiment_expected_loss": "What choosing the arm is expected to lose against the best.",
        "streamer_experiment_relative_lift": "The arm's median difference from the control, as a share of the control.",
    },
    ("source",): {
        "streamer_events_total": "Events read.",
        "streamer_rejected_events_total": "Events that at least one metric rejected.",
        "streamer_late_events_total": "Events counted in a later step than their own.",
        "streamer_lost_events_total": "Events deleted before they were read.",
        "streamer_watermark_timestamp_seconds": "The event time up to which steps are closed.",
        "streamer_lag_events": "Events that wait to be read, over all workers.",
    },
    (): {
        "streamer_ready": "1 while /readyz answers 200, and otherwise 0.",
        "streamer_stuck": "1 while the worker makes no progress, and otherwise 0.",
        "streamer_shards": "The shards of the whole service.",
        "streamer_shards_held": "The shards that the worker holds.",
        "streamer_shards_restoring": "The shards that the worker is restoring.",
        "streamer_restore_progress_ratio": "How far a restore has come, from 0 to 1; 1 when none is under way.",
        "streamer_snapshot_age_seconds": "The age of the worker's snapshot.",
        "streamer_undelivered_alerts": "Alerts that wait for a receiver.",
    },
}
"""Each series' meaning, under the labels that it has besides a stream's or a test's own."""

_RESERVED_LABELS = ("le", "quantile")
_ARM_FIGURES = ("probability_best", "expected_loss", "relative_lift")


@dataclass(frozen=True)
class Scrape:
    """One worker at one moment."""

    config: Config
    is_ready: bool
    vitals: Vitals
    views: list[View]
    tests: Mapping[str, list[Record]]
    """By experiment."""
    clocks: Mapping[str, SourceClock]
    held: Collection[Incident]
    """Old firings that may yet prove to have ended, and must not page through Prometheus either."""


class Exporter:
    def __init__(self) -> None:
        self._warned_of: set[str] = set()

    def pieces(self, scrape: Scrape) -> Iterator[bytes]:
        samples = [*self._under_the_cap(scrape), *_of_sources(scrape), *_of_worker(scrape)]
        for name, meaning in chain.from_iterable(each.items() for each in SERIES.values()):
            yield from family(name, meaning, [each for each in samples if each.name == name])
        yield generate_latest(ProcessCollector(registry=None))

    def _under_the_cap(self, scrape: Scrape) -> Iterator[Samples]:
        sizes = {
            name: [len(test["arms"]) * len(_ARM_FIGURES) for test in tests] for name, tests in scrape.tests.items()
        }
        needs = {view.name: len(view.keys) * _series_per_stream(view) for view in scrape.views}
        shares = fair_shares(needs | {name: sum(each) for name, each in sizes.items()}, scrape.config.max_series)
        omitted = {}
        for view in scrape.views:
            streams = _shown_streams(view, shares[view.name] // _series_per_stream(view))
            omitted[view.name] = len(view.keys) - len(streams)
            yield from _of_streams(view, streams, scrape.held) if len(streams) else ()
        for name, tests in scrape.tests.items():
            shown = sum(total <= shares[name] for total in accumulate(sizes[name]))
            omitted[name] = len(tests) - shown
            yield from _of_tests(name, tests[:shown]) if shown else ()
        for name, count in omitted.items():
            yield Samples("streamer_omitted_streams", label_sets({"metric": [name]}, 1), [count])
            if count and name not in self._warned_of:
                self._warned_of.add(name)
                log.warning(
                    "/metrics leaves out %s label sets of %s; raise max_series to show them", f"{count:,}", name
                )


def fair_shares(needs: Mapping[str, int], room: int) -> dict[str, int]:
    """Even shares, of which what one does not need goes to the others.

    >>> fair_shares({"small": 10, "large": 500, "huge": 9000}, 100)
    {'small': 10, 'large': 45, 'huge': 45}
    """
    shares: dict[str, int] = {}
    for name in sorted(needs, key=needs.__getitem__):
        shares[name] = min(needs[name], room // (len(needs) - len(shares)))
        room -= shares[name]
    return shares


def _series_per_stream(view: View) -> int:
    return 4 + 2 * len(view.metric.alerts)


def _shown_streams(view: View, room: int) -> Ints:
    """Those that fire, and then the first seen. Any choice that moved would fill Prometheus with series after all."""
    is_shown = np.zeros(len(view.keys), bool)
    for phases in view.phases.values():
        is_shown |= phases == FIRING
    is_shown[np.flatnonzero(~is_shown)[: max(room - int(is_shown.sum()), 0)]] = True
    return np.flatnonzero(is_shown)


def _of_streams(view: View, streams: Ints, held: Collection[Incident]) -> Iterator[Samples]:
    model, statistics = view.metric.inference, view.statistics[streams]
    names = prometheus_names(view.metric.label_names, ("metric", "alert", *_RESERVED_LABELS))
    values = pc.split_pattern(pa.array(view.keys, pa.large_string()).take(streams), LABEL_SEPARATOR)
    own = {name: pc.list_element(values, place) for place, name in enumerate(names)}
    labels = label_sets(own | {"metric": [view.name]}, len(streams))
    estimate = model.estimate(statistics, model.quantities[0], view.metric.interval_level)
    yield Samples("streamer_estimate", labels, estimate.mean)
    yield Samples("streamer_interval_lower", labels, estimate.lower)
    yield Samples("streamer_interval_upper", labels, estimate.upper)
    yield Samples("streamer_observations_total", labels, view.observations[streams])
    for name, alert in view.metric.alerts.items():
        of_alert = label_sets({"alert": [name]}, len(streams), labels)
        yield Samples("streamer_hypothesis_probability", of_alert, alert.hypothesis.probability(model, statistics))
        yield Samples("streamer_alert_firing", of_alert, _pages(view, name, held)[streams])


def _pages(view: View, alert: str, held: Collection[Incident]) -> Bools:
    is_firing: Bools = view.phases[alert] == FIRING
    for stream in np.flatnonzero(is_firing).tolist() if held else ():
        own = tuple(sorted(labels_of(view.metric, view.keys[stream]).items()))
        is_firing[stream] = (view.name, alert, own) not in held
    return is_firing


def _of_tests(experiment: str, tests: list[Record]) -> Iterator[Samples]:
    rows = [(test["labels"], arm, figures) for test in tests for arm, figures in test["arms"].items()]
    by = sorted(tests[0]["labels"])
    names = prometheus_names(by, ("experiment", "arm", *_RESERVED_LABELS))
    own = {name: [labels[label] for labels, _, _ in rows] for name, label in zip(names, by, strict=True)}
    labels = label_sets(own | {"experiment": [experiment], "arm": [arm for _, arm, _ in rows]}, len(rows))
    for figure in _ARM_FIGURES:
        yield Samples(f"streamer_experiment_{figure}", labels, [figures[figure] for _, _, figures in rows])


def _of_sources(scrape: Scrape) -> Iterator[Samples]:
    for source, clock in scrape.clocks.items():
        figures = {
            "streamer_events_total": clock.counters.events,
            "streamer_rejected_events_total": clock.counters.rejected,
            "streamer_late_events_total": clock.counters.late,
            "streamer_lost_events_total": clock.counters.lost,
            "streamer_watermark_timestamp_seconds": None if clock.time is None else clock.time / SECOND,
            "streamer_lag_events": scrape.vitals.lag_events.get(source),
        }
        yield from _one_each(figures, {"source": [source]})


def _of_worker(scrape: Scrape) -> Iterator[Samples]:
    vitals = scrape.vitals
    figures = {
        "streamer_ready": scrape.is_ready,
        "streamer_stuck": vitals.is_stuck,
        "streamer_shards": scrape.config.shards,
        "streamer_shards_held": vitals.shards_held,
        "streamer_shards_restoring": vitals.shards_restoring,
        "streamer_restore_progress_ratio": vitals.restore_progress,
        "streamer_snapshot_age_seconds": vitals.snapshot_age_seconds,
        "streamer_undelivered_alerts": vitals.undelivered_alerts,
    }
    return _one_each(figures, {})


def _one_each(figures: Mapping[str, float | None], labels: Mapping[str, list[str]]) -> Iterator[Samples]:
    text = label_sets(labels, 1)
    return (Samples(name, text, [figure]) for name, figure in figures.items() if figure is not None)
