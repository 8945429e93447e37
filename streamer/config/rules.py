"""Builds the rule that an alert's settings describe."""

from streamer.alerts.rule import Rule
from streamer.alerts.threshold import Threshold
from streamer.config.schema import Alert, Metric


def build_rule(metric: Metric, alert: Alert, step_length: int) -> Rule:
    """Raises ValueError, naming the cause and the alternative, if the alert's promise cannot be kept."""
    if alert.kind == "change":
        raise ValueError("this version has no change alerts; write {kind: threshold, when: ...}")
    hold_steps = -(-alert.hold // step_length)
    return Threshold(
        metric.inference, alert.hypothesis, alert.probability, alert.resolve_below, alert.guard, hold_steps
    )
