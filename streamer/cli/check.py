"""`streamer check`: a config in plain words."""

from argparse import Namespace
from collections.abc import Iterator

from streamer.adapters.config_file import load_config
from streamer.alerts import wording
from streamer.cli.terminal import printable
from streamer.config import Alert, Config, Metric
from streamer.times import format_duration

_FLEET = 1000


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
            yield from _metric(metric_name, metric)


def _source(config: Config, name: str) -> Iterator[str]:
    source = config.sources[name]
    if name not in config.used_sources:
        yield f"Source {name} is not read, since no metric uses it."
        return
    way_in = f"the topic {' and '.join(config.topics_of(name))}" if config.kafka else f"POST /api/v1/events/{name}"
    time = (
        f"the field {source.time.field}" if source.time else "their record's time" if config.kafka else "their arrival"
    )
    step, grace = format_duration(source.step), format_duration(source.grace)
    yield f"Source {name} takes events from {way_in}, timed by {time}."
    yield f"  They are weighed every {step}, after {grace} for stragglers."


def _metric(name: str, metric: Metric) -> Iterator[str]:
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
    for alert_name, alert in metric.alerts.items():
        yield from _alert(alert_name, alert, metric)


def _subject(metric: Metric) -> str:
    if metric.model == "proportion":
        return (
            f"the share of {metric.value} in {metric.trials}" if metric.trials else f"how often {metric.value} is true"
        )
    if metric.model == "rate":
        unit = format_duration(metric.per) if metric.is_clocked else f"unit of {metric.exposure}"
        return f"the rate of {metric.value or 'events'} per {unit}"
    return f"the {metric.inference.quantities[0]} of {metric.value}"


def _alert(name: str, alert: Alert, metric: Metric) -> Iterator[str]:
    claim = f"the {alert.hypothesis.quantity} is {wording.claim(alert.hypothesis)}"
    held = f" for {format_duration(alert.hold)}" if alert.hold else ""
    risk = 1 - alert.probability
    yield f"  Alert {name} fires when it is {100 * alert.probability:g}% probable{held} that {claim},"
    yield f"    and resolves when that falls to {100 * alert.resolve_below:g}%."
    if not alert.guard:
        yield "    Without its guard it makes no false-alarm promise: a stream at the limit will fire sooner or later."
    elif metric.half_life:
        yield f"    Of {_FLEET:,} healthy streams, at most {_FLEET * risk:g} are expected to fire at any one step."
    else:
        yield f"    Of {_FLEET:,} healthy streams, at most {_FLEET * risk:g} are expected ever to fire."
