"""Builds the rule that an alert's settings describe."""

from streamer.alerts.change import Change
from streamer.alerts.dispersion import Dispersion, Given, Learned
from streamer.alerts.rule import Rule
from streamer.alerts.threshold import Threshold
from streamer.alerts.watch import Watch
from streamer.config.metrics import Alert, Metric
from streamer.times import format_duration, whole_steps

_FEWEST_STEPS_PER_FALSE_ALARM = 20


def build_rule(metric: Metric, alert: Alert, step_length: int) -> Rule:
    """Raises ValueError, naming the cause and the alternative, if the alert's promise cannot be kept."""
    alert.hypothesis.check(metric.inference)
    watch = build_watch(metric, alert, step_length)
    if alert.kind == "change":
        _check_change(watch, alert, step_length)
        return Change(watch, alert.false_alarm_every / step_length, metric.dispersion)
    hold_steps = whole_steps(alert.hold, step_length)
    dispersion = _guards_dispersion(watch, metric, alert)
    return Threshold(
        metric.inference, alert.hypothesis, alert.probability, alert.resolve_below, alert.guard, hold_steps, dispersion
    )


def build_watch(metric: Metric, alert: Alert, step_length: int) -> Watch:
    steps_per_exposure = metric.per / step_length if metric.is_clocked else None
    return Watch(alert.hypothesis, steps_per_exposure, metric.known_sd, metric.known_mean)


def _guards_dispersion(watch: Watch, metric: Metric, alert: Alert) -> Dispersion:
    if not alert.guard:
        return Given(watch, 1.0)
    return Learned(watch) if metric.dispersion is None else Given(watch, metric.dispersion)


def _check_change(watch: Watch, alert: Alert, step_length: int) -> None:
    form, quantity = alert.hypothesis.form, alert.hypothesis.quantity
    as_threshold = f"write {{kind: threshold, when: {alert.when}}}"
    if form in ("between", "!="):
        raise ValueError(
            f"a change alert takes >, < or 'not between', not '{form}'; use one of those, or {as_threshold}"
        )
    if watch.is_spread and form != ">":
        raise ValueError(
            f"a change alert cannot keep its false-alarm promise on a fall in the {quantity}, since skewed data look "
            f"calm between their rare large values; use '{quantity} >', or {as_threshold}"
        )
    shortest = _FEWEST_STEPS_PER_FALSE_ALARM * step_length
    if alert.false_alarm_every < shortest:
        raise ValueError(
            f"false_alarm_every is {format_duration(alert.false_alarm_every)}, which is under "
            f"{_FEWEST_STEPS_PER_FALSE_ALARM} steps; make it at least {format_duration(shortest)}, or shorten the step"
        )
