"""Rules that span several keys of a config."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from streamer.config.rules import build_rule
from streamer.config.schema import LABEL_REFERENCE, Alert, Config, Metric, Source
from streamer.inference import ModelError

Place: TypeAlias = tuple[str | int, ...]


_KEYS_OF_KIND = {"change": ["false_alarm_every"], "threshold": ["probability", "resolve_below", "hold", "guard"]}


class Problem(NamedTuple):
    place: Place
    cause: str


def inconsistencies(config: Config) -> Iterator[Problem]:
    for name, metric in config.metrics.items():
        if metric.source not in config.sources:
            yield Problem(("metrics", name, "source"), f"must be one of the sources: {', '.join(config.sources)}")
        source = config.sources.get(str(metric.source), Source())
        yield from _within(("metrics", name), _metric_problems(metric, source.step))


def _within(place: Place, problems: Iterator[Problem]) -> Iterator[Problem]:
    return (Problem((*place, *inner), cause) for inner, cause in problems)


def _metric_problems(metric: Metric, step: int) -> Iterator[Problem]:
    given = metric.model_fields_set
    for key, model in (("trials", "proportion"), ("exposure", "rate"), ("per", "rate")):
        if key in given and metric.model != model:
            yield Problem((key,), f"belongs to the {model} model, not to {metric.model}")
    if {"per", "exposure"} <= given:
        yield Problem(("per",), "give either per or exposure, not both")
    if metric.value is None and metric.model != "rate":
        yield Problem(("value",), f"is required for the {metric.model} model")
    if metric.alerts and "half_life" not in given:
        yield Problem(("half_life",), "a metric with alerts must say how fast it forgets: a duration, or never")
    for name, alert in metric.alerts.items():
        yield from _within(("alerts", name), _alert_problems(alert, metric))
    yield from _model_problems(metric, step)


def _model_problems(metric: Metric, step: int) -> Iterator[Problem]:
    try:
        model = metric.inference
    except ModelError as error:
        yield Problem(error.place, str(error))
        return
    try:
        if metric.predict is not None:
            model.check_predict(metric.predict)
    except ValueError as error:
        yield Problem(("predict",), str(error))
    for name, alert in metric.alerts.items():
        try:
            alert.hypothesis.check(model)
            build_rule(metric, alert, step)
        except ValueError as error:
            yield Problem(("alerts", name, "when"), str(error))


def _alert_problems(alert: Alert, metric: Metric) -> Iterator[Problem]:
    for name, text in alert.annotations.items():
        for label in set(LABEL_REFERENCE.findall(text)) - metric.by.keys():
            yield Problem(("annotations", name), f"{label!r} is not one of the metric's labels")
    for kind, keys in _KEYS_OF_KIND.items():
        for key in keys:
            if kind != alert.kind and key in alert.model_fields_set:
                yield Problem((Alert.model_fields[key].alias or key,), f"belongs to an alert with `kind: {kind}`")
    if alert.resolve_below >= alert.probability:
        yield Problem(("resolve_below",), f"{alert.resolve_below:g} must be below probability, {alert.probability:g}")
    if "null_prior" in alert.model_fields_set and alert.hypothesis.form != "!=":
        yield Problem(("null_prior",), "belongs to a hypothesis of the form Q != x")
