"""The records that users see."""

import hashlib
import json
import math
from typing import Any, TypeAlias

from streamer.alerts import wording
from streamer.config import Metric
from streamer.engine.log import LABEL_SEPARATOR, Rejection
from streamer.inference.hypothesis import Hypothesis
from streamer.inference.statistics import Statistics
from streamer.times import format_duration, format_time

Record: TypeAlias = dict[str, Any]


def labels_of(metric: Metric, key: str) -> dict[str, str]:
    values = dict(zip(metric.label_names, key.split(LABEL_SEPARATOR), strict=False))
    return {name: values[name] for name in metric.by}


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def rejected_records(source: str, rejections: list[Rejection]) -> list[Record]:
    return [
        {
            "type": "rejected",
            "source": source,
            "metric": rejection.metric,
            "position": rejection.position,
            "count": rejection.count,
            "reason": rejection.reason,
        }
        for rejection in rejections
    ]


def alert_records(
    name: str,
    metric: Metric,
    alert: str,
    keys: list[str],
    fires: list[bool],
    times: list[int],
    onsets: list[str],
    statistics: Statistics,
) -> list[Record]:
    """A record for each transition; `statistics` are those on which it was decided."""
    hypothesis = metric.alerts[alert].hypothesis
    probabilities = hypothesis.probability(metric.inference, statistics)
    estimates = metric.inference.estimate(statistics, hypothesis.quantity, metric.interval_level)
    figures = zip(probabilities.tolist(), *(column.tolist() for column in estimates), strict=True)
    return [
        _identified(
            {
                "metric": name,
                "alert": alert,
                "labels": labels_of(metric, key),
                "state": "firing" if firing else "resolved",
                **({} if firing else {"reason": "recovered"}),
                "time": format_time(time),
                "onset": onset,
                "probability": finite(probability),
                "estimate": finite(mean),
                "interval": [finite(lower), finite(upper)],
                "explanation": _explanation(name, metric, hypothesis, firing, probability, mean, lower, upper),
            }
        )
        for key, firing, time, onset, (probability, mean, lower, upper) in zip(
            keys, fires, times, onsets, figures, strict=True
        )
    ]


def withdrawn(firing: Record, time: int, reason: str, explanation: str) -> Record:
    """The resolution of an alert that ends for another reason than its data."""
    changes = {"state": "resolved", "reason": reason, "time": format_time(time), "explanation": explanation}
    return _identified(firing | changes)


def _identified(record: Record) -> Record:
    """No float goes into the id, since floats agree between runs only to rounding."""
    identity = json.dumps([record[key] for key in ("metric", "alert", "labels", "state", "time")], sort_keys=True)
    digest = hashlib.sha256(identity.encode()).hexdigest()[:32]
    return {"type": "alert", "id": digest} | record | {"id": digest}


def _explanation(
    name: str,
    metric: Metric,
    hypothesis: Hypothesis,
    firing: bool,
    probability: float,
    mean: float,
    lower: float,
    upper: float,
) -> str:
    quantity = hypothesis.quantity
    subject = name if quantity in ("proportion", "rate") else f"the {quantity} of {name}"
    unit = f" per {format_duration(metric.per)}" if metric.is_clocked else ""
    interval, digits = wording.span(lower, upper, quantity)
    size = (
        f"about {wording.figure(mean, quantity, digits)}{unit} ({interval})" if finite(mean) is not None else interval
    )
    verdict = wording.claim(hypothesis) if firing else f"no longer likely to be {wording.claim(hypothesis)}"
    return f"{subject} is {size}, {verdict} (probability {wording.chance(probability)})"
