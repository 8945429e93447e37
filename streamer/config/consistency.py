"""Rules that span several keys of a config."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from streamer.config.experiments import Experiment, Measure
from streamer.config.metrics import LABEL_REFERENCE, Alert, Annotations, Counting, Measuring, Metric
from streamer.config.rules import build_rule
from streamer.config.schema import Config, Source
from streamer.config.verdicts import build_measure, build_settings
from streamer.inference import ModelError

Place: TypeAlias = tuple[str | int, ...]


_NEEDS_UNIT = "needs `unit`, the field that tells whose event it is"
_KEYS_OF_KIND = {"change": ["false_alarm_every"], "threshold": ["probability", "resolve_below", "hold", "guard"]}


class Problem(NamedTuple):
    place: Place
    cause: str


def inconsistencies(config: Config) -> Iterator[Problem]:
    def step_of(counting: Counting) -> int:
        return config.sources.get(str(counting.source), Source()).step

    if not (config.metrics or config.experiments):
        yield Problem(("metrics",), "is required, unless there are experiments")
    for name, metric in config.metrics.items():
        yield from _within(("metrics", name), _source_problems(metric, config))
        yield from _within(("metrics", name), _metric_problems(metric, step_of(metric)))
    for name, experiment in config.experiments.items():
        if name in config.metrics:
            yield Problem(("experiments", name), "a metric has this name too, and their alerts could not be told apart")
        yield from _within(("experiments", name), _source_problems(experiment, config))
        yield from _within(("experiments", name), _experiment_problems(experiment, step_of(experiment)))


def _source_problems(counting: Counting, config: Config) -> Iterator[Problem]:
    if counting.source not in config.sources:
        yield Problem(("source",), f"must be one of the sources: {', '.join(config.sources)}")
    if "" in counting.by:
        yield Problem(("by",), "a label needs a name")


def _within(place: Place, problems: Iterator[Problem]) -> Iterator[Problem]:
    return (Problem((*place, *inner), cause) for inner, cause in problems)


def _measuring_problems(measuring: Measuring, *, needs_value: bool) -> Iterator[Problem]:
    for key, model in (("trials", "proportion"), ("exposure", "rate"), ("per", "rate")):
        if key in measuring.model_fields_set and measuring.model != model:
            yield Problem((key,), f"belongs to the {model} model, not to {measuring.model}")
    if measuring.value is None and needs_value:
        yield Problem(("value",), f"is required for the {measuring.model} model")


def _annotation_problems(annotated: Annotations, counting: Counting) -> Iterator[Problem]:
    for name, text in annotated.annotations.items():
        for label in set(LABEL_REFERENCE.findall(text)) - counting.by.keys():
            yield Problem(("annotations", name), f"{label!r} is not one of the labels in `by`")


def _metric_problems(metric: Metric, step: int) -> Iterator[Problem]:
    given = metric.model_fields_set
    yield from _measuring_problems(metric, needs_value=metric.model != "rate")
    if {"per", "exposure"} <= given:
        yield Problem(("per",), "give either per or exposure, not both")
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
    yield from _annotation_problems(alert, metric)
    for kind, keys in _KEYS_OF_KIND.items():
        for key in keys:
            if kind != alert.kind and key in alert.model_fields_set:
                yield Problem((Alert.model_fields[key].alias or key,), f"belongs to an alert with `kind: {kind}`")
    if alert.resolve_below >= alert.probability:
        yield Problem(("resolve_below",), f"{alert.resolve_below:g} must be below probability, {alert.probability:g}")
    if "null_prior" in alert.model_fields_set and alert.hypothesis.form != "!=":
        yield Problem(("null_prior",), "belongs to a hypothesis of the form Q != x")


def _experiment_problems(experiment: Experiment, step: int) -> Iterator[Problem]:
    given = experiment.model_fields_set
    yield from _annotation_problems(experiment, experiment)
    for label in sorted(experiment.by.keys() & {"arm", "guardrail", "experiment"}):
        yield Problem(("by",), f"alerts and gates use the label {label!r}; rename it, as in by: {{other: {label}}}")
    if experiment.split and experiment.exposure:
        yield Problem(("split",), "cannot be checked against `exposure`, which is no count of subjects")
    if not experiment.unit:
        yield from (Problem((key,), _NEEDS_UNIT) for key in ("assigned", "within") if key in given)
    elif "within" not in given and any(measure.outcome for measure in experiment.measures.values()):
        yield Problem(("within",), "is required with `outcome`: how long after its assignment a subject is counted")
    problems = list(_measure_problems(experiment, experiment))
    for name, guardrail in experiment.guardrails.items():
        problems += _within(("guardrails", name), _measure_problems(guardrail, experiment))
    yield from problems
    try:
        if not problems:
            build_settings(experiment, step)
    except ModelError as error:
        yield Problem(error.place, str(error))


def _measure_problems(measure: Measure, experiment: Experiment) -> Iterator[Problem]:
    is_implied = measure.model == "rate" or (measure.model == "proportion" and measure.outcome is not None)
    yield from _measuring_problems(measure, needs_value=not is_implied)
    if not experiment.unit and measure.outcome:
        yield Problem(("outcome",), _NEEDS_UNIT)
    if experiment.unit:
        for key in sorted(measure.model_fields_set & {"trials", "exposure"}):
            yield Problem((key,), "with `unit`, each subject is one trial, or one unit of exposure")
        if measure.model == "lognormal":
            yield Problem(
                ("model",), "a subject without an outcome has the value 0, which no lognormal has; use normal"
            )
    try:
        build_measure(measure)
    except ModelError as error:
        yield Problem(error.place, str(error))
