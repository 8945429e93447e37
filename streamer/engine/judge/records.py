"""The records that users see."""

import hashlib
import json
import math
from collections.abc import Mapping
from typing import Any, TypeAlias

from streamer.alerts import wording
from streamer.alerts.rule import Transitions
from streamer.config import Alert, Metric
from streamer.config.metrics import Counting
from streamer.engine.log import LABEL_SEPARATOR, Rejection, hash_keys
from streamer.times import format_duration, format_time

Record: TypeAlias = dict[str, Any]


def labels_of(metric: Counting, key: str) -> dict[str, str]:
    values = dict(zip(metric.label_names, key.split(LABEL_SEPARATOR), strict=False))
    return {name: values[name] for name in metric.by}


def key_of(metric: Counting, labels: Mapping[str, str]) -> str:
    return LABEL_SEPARATOR.join(labels.get(name, "") for name in metric.label_names)


def is_incident(alert: Record) -> bool:
    """An experiment's alert is news, not a condition: it is told once, and never resolves."""
    return alert["state"] == "firing" and "experiment" not in alert


def sortable_time(alert: Record) -> str:
    """With its Z, a whole second would come after its fractions."""
    return str(alert["time"].removesuffix("Z"))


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


def tombstone(name: str, label_names: list[str], key: str) -> Record:
    """Stands for the deletion of a stream's summary."""
    return {
        "type": "tombstone",
        "metric": name,
        "labels": dict(zip(label_names, key.split(LABEL_SEPARATOR), strict=False)),
    }


def shard_of(record: Record, shard_count: int) -> int:
    """An experiment lives on the shard of its name."""
    key = record.get("experiment") or LABEL_SEPARATOR.join(value for _, value in sorted(record["labels"].items()))
    return int(hash_keys([key])[0]) % shard_count


def alert_records(
    name: str, metric: Metric, alert: str, keys: list[str], transitions: Transitions, step_length: int
) -> list[Record]:
    if not keys:
        return []
    settings, records = metric.alerts[alert], []
    # The prior is about the stream as it was, and would drag the figures of a change back to it.
    model = metric.reference_inference if settings.kind == "change" else metric.inference
    columns = (
        transitions.fires,
        (transitions.step + 1) * step_length,
        transitions.onset * step_length,
        settings.hypothesis.probability(model, transitions.statistics),
        *model.estimate(transitions.statistics, settings.hypothesis.quantity, metric.interval_level),
    )
    for key, fires, time, onset, *figures in zip(keys, *(column.tolist() for column in columns), strict=True):
        labels, (probability, mean, lower, upper) = labels_of(metric, key), map(finite, figures)
        record = {
            "metric": name,
            "alert": alert,
            "labels": labels,
            "state": "firing" if fires else "resolved",
            **({} if fires else {"reason": "recovered"}),
            "time": format_time(time),
            "onset": format_time(onset),
            "probability": probability,
            "estimate": mean,
            "interval": [lower, upper],
        }
        extras = {"alert_labels": settings.alert_labels, "annotations": settings.annotations_for(labels)}
        records.append(identified(record | {"explanation": _explanation(record, metric, settings)} | extras))
    return records


def withdrawn(firing: Record, time: int, reason: str, explanation: str) -> Record:
    """The resolution of an alert that ends for another reason than its data."""
    changes = {"state": "resolved", "reason": reason, "time": format_time(time), "explanation": explanation}
    return identified(firing | changes)


def identified(record: Record) -> Record:
    """No float goes into the id, since floats agree between runs only to rounding."""
    identity = json.dumps([record[key] for key in ("metric", "alert", "labels", "state", "time")], sort_keys=True)
    digest = hashlib.sha256(identity.encode()).hexdigest()[:32]
    return {"type": "alert", "id": digest} | record | {"id": digest}


def _explanation(record: Record, metric: Metric, alert: Alert) -> str:
    quantity, claim = alert.hypothesis.quantity, wording.claim(alert.hypothesis)
    subject = record["metric"] if quantity in ("proportion", "rate") else f"the {quantity} of {record['metric']}"
    unit = f" per {format_duration(metric.per)}" if metric.is_clocked else ""
    lower, upper = record["interval"]
    size, digits = wording.span(lower, upper, quantity)
    if record["estimate"] is not None:
        size = f"about {wording.figure(record['estimate'], quantity, digits)}{unit} ({size})"
    if alert.kind == "change":
        day, _, clock = record["onset"].removesuffix("Z").partition("T")
        since = clock if record["time"].startswith(day) else f"{day} {clock}"
        claim = claim if record["state"] == "firing" else f"no longer {claim}"
        # Values that are all equal have no interval.
        return (
            f"{subject} is {claim} since {since} UTC"
            if lower is None
            else f"{subject} is {size} since {since} UTC, {claim}"
        )
    verdict = claim if record["state"] == "firing" else f"no longer likely to be {claim}"
    return f"{subject} is {size}, {verdict} (probability {wording.chance(record['probability'])})"
