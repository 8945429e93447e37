"""A copy of one metric's streams at one moment, which another thread can read while the judge moves on."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from streamer.alerts.rule import PHASE_NAMES
from streamer.arrays import Floats, Ints
from streamer.config import Metric
from streamer.engine.judge.records import Record, finite, labels_of
from streamer.inference.statistics import Statistics
from streamer.times import format_time

_RULED_OUT = "none of the prior's values could have given these data together"


@dataclass(frozen=True)
class View:
    name: str
    metric: Metric
    time: int
    keys: list[str]
    observations: Ints
    changed_at: Ints
    """When each stream last had an event or a change of alert."""
    statistics: Statistics
    phases: dict[str, Ints]
    log_evidence: Mapping[str, Callable[[Ints], Floats]]
    """For each alert, as a function of the streams wanted, since it is costly."""

    def summaries(self, streams: Ints) -> list[Record]:
        metric, time = self.metric, format_time(self.time)
        statistics = self.statistics[streams]
        figures = metric.inference.summarise(statistics, metric.interval_level, metric.predict)
        if metric.has_discrete_prior:
            figures = [each if each["posterior"] else each | {"error": _RULED_OUT} for each in figures]
        hypotheses = {alert: self._hypotheses(alert, statistics, streams) for alert in metric.alerts}
        return [
            {
                "type": "summary",
                "metric": self.name,
                "labels": labels_of(metric, self.keys[stream]),
                "time": time,
                "observations": observations,
                **figures[row],
                "hypotheses": {alert: column[row] for alert, column in hypotheses.items()},
            }
            for row, (stream, observations) in enumerate(
                zip(streams.tolist(), self.observations[streams].tolist(), strict=True)
            )
        ]

    def in_label_order(self) -> Ints:
        return np.array(sorted(range(len(self.keys)), key=self.keys.__getitem__), np.int64)

    def _hypotheses(self, alert: str, statistics: Statistics, streams: Ints) -> list[Record]:
        hypothesis, model = self.metric.alerts[alert].hypothesis, self.metric.inference
        columns = (
            hypothesis.probability(model, statistics),
            self.log_evidence[alert](streams) / math.log(10),
            self.phases[alert][streams],
        )
        return [
            {"probability": finite(probability), "log10_evidence": finite(evidence), "state": PHASE_NAMES[phase]}
            for probability, evidence, phase in zip(*(column.tolist() for column in columns), strict=True)
        ]
