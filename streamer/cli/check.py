"""`streamer check`: a config in plain words."""

import math
from argparse import Namespace
from collections.abc import Iterator

from streamer.adapters.config_file import load_config
from streamer.alerts import wording
from streamer.alerts.forecast import Breach, Forecast
from streamer.cli.experiment_words import FLEET, describe_experiment
from streamer.cli.terminal import printable
from streamer.config import Alert, Config, Metric
from streamer.config.rules import build_rule, build_watch
from streamer.times import SECOND, format_duration

_TRAFFIC = (0.1, 1, 10, 100, 1000)
"""A second, in each stream."""


def main(arguments: Namespace) -> None:
    config = load_config(arguments.config)
    for line in [f"{arguments.config} is valid.", *describe(config)]:
        print(printable(line))


def describe(config: Config) -> Iterator[str]:
    if config.kafka:
        yield f"It runs on Kafka at {','.join(config.kafka.bootstrap)}; up to {config.shards} workers can hold streams."
    else:
        yield f"It runs embedded, with its state in {config.state_dir}."
    for name in config.sources:
        yield ""
        yield from _source(config, name)
        for metric_name, metric in config.metrics_of(name).items():
            yield ""
            yield from _metric(metric_name, metric, config.sources[name].step)
        for experiment_name, experiment in config.experiments_of(name).items():
            yield ""
            yield from describe_experiment(experiment_name, experiment)
    for receiver in config.receivers:
        yield ""
        yield f"Alerts go to {receiver}."


def _source(config: Config, name: str) -> Iterator[str]:
    source = config.sources[name]
    if name not in config.used_sources:
        yield f"Source {name} is not read, since nothing uses it."
        return
    way_in = f"the topic {' and '.join(config.topics_of(name))}" if config.kafka else f"POST /api/v1/events/{name}"
    time = (
        f"the field {source.time.field}" if source.time else "their record's time" if config.kafka else "their arrival"
    )
    step, grace = format_duration(source.step), format_duration(source.grace)
    yield f"Source {name} takes events from {way_in}, timed by {time}."
    yield f"  They are weighed every {step}, after {grace} for stragglers."


def _metric(name: str, metric: Metric, step: int) -> Iterator[str]:
    streams = f", for each {' and '.join(metric.by)}" if metric.by else ""
    yield f"Metric {name} estimates {_subject(metric)}{streams}."
    if metric.where:
        yield f"  It counts only events where {metric.where}."
    memory = (
        f"Evidence loses half its weight every {format_duration(metric.half_life)}"
        if metric.half_life
        else "It never forgets"
    )
    yield f"  {memory}. Its prior is {metric.prior}."
    if metric.expiry:
        yield f"  A stream is dropped after {format_duration(metric.expiry)} without events."
    if metric.alerts:
        yield f"  {_dispersion(metric.dispersion)}"
    for alert_name, alert in metric.alerts.items():
        yield from (
            _change(alert_name, alert, metric) if alert.kind == "change" else _threshold(alert_name, alert, metric)
        )
        if alert.during:
            yield f"    It is active only during {' and '.join(alert.during)}."
        yield from _delays(alert, metric, step)


def _dispersion(dispersion: float | None) -> str:
    if dispersion is None:
        return "Its alerts learn how bursty each stream is, and are slower on bursty streams and on new ones."
    size = "as much as" if dispersion == 1 else f"{dispersion:g} times as much as"
    return f"Its alerts assume that the data vary {size} the textbook says; burstier data break their promises."


def _subject(metric: Metric) -> str:
    if metric.model == "proportion":
        return (
            f"the share of {metric.value} in {metric.trials}" if metric.trials else f"how often {metric.value} is true"
        )
    if metric.model == "rate":
        unit = format_duration(metric.per) if metric.is_clocked else f"unit of {metric.exposure}"
        return f"the rate of {metric.value or 'events'} per {unit}"
    return f"the {metric.inference.quantities[0]} of {metric.value}"


def _change(name: str, alert: Alert, metric: Metric) -> Iterator[str]:
    hypothesis, promise = alert.hypothesis, alert.false_alarm_every
    yield f"  Alert {name} fires when the {hypothesis.quantity} has gone {wording.claim(hypothesis)}{_per(metric)},"
    yield "    and resolves when it is clearly back."
    yield f"    A stream right at the limit gives at most one false alarm in {format_duration(promise)}, on average."
    fleet = wording.rough_duration(promise / FLEET)
    yield f"    {FLEET:,} such streams give at most one every {fleet}; streams well clear of it give far fewer."


def _threshold(name: str, alert: Alert, metric: Metric) -> Iterator[str]:
    claim = f"the {alert.hypothesis.quantity} is {wording.claim(alert.hypothesis)}{_per(metric)}"
    held = f" for {format_duration(alert.hold)}" if alert.hold else ""
    risk = 1 - alert.probability
    yield f"  Alert {name} fires when it is {100 * alert.probability:g}% probable{held} that {claim},"
    yield f"    and resolves when that falls to {100 * alert.resolve_below:g}%."
    if not alert.guard:
        yield "    Without its guard it makes no false-alarm promise: a stream at the limit will fire sooner or later."
    elif alert.hypothesis.quantity in ("sd", "variance") and alert.hypothesis.form != ">":
        yield f"    Of {FLEET:,} healthy streams of normal values, at most {FLEET * risk:g} are expected to fire."
        yield "    Skewed values look calm between their rare large ones, and can fire it more often."
    elif metric.half_life:
        yield f"    Of {FLEET:,} healthy streams, at most {FLEET * risk:g} are expected to fire at any one step."
    else:
        yield f"    Of {FLEET:,} healthy streams, at most {FLEET * risk:g} are expected ever to fire."


def _delays(alert: Alert, metric: Metric, step: int) -> Iterator[str]:
    half_life_steps = metric.half_life / step if metric.half_life else None
    forecast = Forecast(build_rule(metric, alert, step), build_watch(metric, alert, step), half_life_steps)
    # With a clock, the rate is the traffic.
    weights = [1.0] if metric.is_clocked else [traffic * step / SECOND for traffic in _TRAFFIC]
    rows = [
        (_breach(breach, alert, metric), [_delay(forecast.steps_to_fire(breach, weight) * step) for weight in weights])
        for breach in forecast.breaches()
    ]
    if not metric.is_clocked:
        rows.insert(0, (f"{_traffic_unit(metric)} a second", [f"{traffic:,}" for traffic in _TRAFFIC]))
    is_slowed_by_past = alert.kind == "threshold" and not metric.half_life
    subject = "a stream that begins in breach" if is_slowed_by_past else "a breach"
    yield f"    On steady traffic{_assumed_spread(forecast)}, it catches {subject} in about:"
    width = max(len(label) for label, _ in rows)
    yield from (f"      {label:{width}}" + "".join(f"{cell:>8}" for cell in cells) for label, cells in rows)
    if is_slowed_by_past:
        yield "    It never forgets, so a later breach must first outweigh all of the healthy past."
    elif any("never" in cells for _, cells in rows):
        yield "    Where it says never, half_life leaves too few data to be sure, except by chance."


def _breach(breach: Breach, alert: Alert, metric: Metric) -> str:
    value = wording.figure(breach.value, alert.hypothesis.quantity, 5) + _per(metric)
    return f"{breach.factor} times: {value}" if breach.factor else f"at {value}"


def _per(metric: Metric) -> str:
    return f" per {format_duration(metric.per)}" if metric.is_clocked else ""


def _delay(duration: float) -> str:
    return wording.rough_duration(duration) if math.isfinite(duration) else "never"


def _traffic_unit(metric: Metric) -> str:
    return "trials" if metric.trials else "units of exposure" if metric.exposure else "events"


def _assumed_spread(forecast: Forecast) -> str:
    quantity = forecast.watch.hypothesis.quantity
    values = {"mean": "values", "median": "logarithms"}.get(quantity)
    return f" whose {values} have a standard deviation of {forecast.sd:g}" if values else ""
