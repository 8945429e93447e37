"""A metric's keys, in the groups that it shares with an experiment."""

import re
from collections.abc import Mapping
from dataclasses import astuple
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema, field_validator

from streamer.alerts.schedule import Shift
from streamer.config import values
from streamer.config.expressions import Expression, Kind, compile_expression, parse_field
from streamer.config.section import Section, digest
from streamer.inference import MODEL_NAMES, build_model
from streamer.inference.hypothesis import Hypothesis
from streamer.inference.model import Model
from streamer.times import DAY, SECOND

LABEL_REFERENCE = re.compile(r"\{\{ *\$?labels\.(\S+?) *\}\}")
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|\w+|\S""")
"""Tidying an expression's spaces must not cost a metric its history."""


class Annotations(Section):
    """What an alert carries to its receivers."""

    alert_labels: values.Tags = {}
    """Labels for Alertmanager's routing."""
    annotations: values.Tags = {}
    """Text for people, in which `{{ labels.NAME }}` is the stream's label."""

    def annotations_for(self, labels: Mapping[str, str]) -> dict[str, str]:
        return {
            name: LABEL_REFERENCE.sub(lambda match: labels.get(match[1], ""), text)
            for name, text in self.annotations.items()
        }


class Alert(Annotations):
    kind: Annotated[Literal["threshold", "change"], values.CaseBlind] = "change"
    """`change` asks whether the hypothesis has become true, and `threshold` whether it is true of all that the metric
    remembers."""
    when: values.Claim
    """`Q > x`, `Q < x` or `Q not between x and y`; for a threshold also `Q between x and y` and `Q != x`. Q is one of
    the model's quantities."""
    false_alarm_every: values.Period = 30 * DAY
    """For a change: the least mean time between false alarms, on one stream at the limit."""
    probability: values.Probability = 0.99
    """For a threshold: it fires when the posterior probability reaches this."""
    resolve_below: values.Probability = 0.5
    """For a threshold: it resolves when the probability falls to this."""
    hold: values.Duration = Field(default=0, alias="for")
    """For a threshold: it is `pending` until it has held for so long."""
    guard: bool = True
    """For a threshold: the data's own evidence must also reach 1 / (1 − `probability`), so that neither the prior nor
    constant looking can fire it."""
    null_prior: values.Probability = 0.5
    """For `Q != x`: the prior probability that Q is x. The metric's prior, which must be proper, is the alternative."""
    during: values.Shifts = []
    """When it is on duty, if not always: days, hours or both, then a zone (UTC by default); or a list of those. Hours
    may run past midnight."""

    @classmethod
    def from_shorthand(cls, text: str) -> object:
        return {"when": text}

    @cached_property
    def hypothesis(self) -> Hypothesis:
        return Hypothesis.parse(self.when, self.null_prior)

    @cached_property
    def shifts(self) -> list[Shift]:
        return [Shift.parse(text) for text in self.during]

    @cached_property
    def fingerprint(self) -> str:
        """Changes when the evidence gathered so far would be about something else."""
        return digest([self.kind, astuple(self.hypothesis)])


class Counting(Section):
    """Which events, and in which groups."""

    source: str | None = None
    """One of `sources`. It can be left out when there is only one."""
    where: values.Condition | None = None
    """An expression: only the events for which it is true count."""
    by: dict[str, values.FieldName] = Field(default={}, max_length=32)
    """A list of fields, or `{label: field}`. Each combination seen is a stream, or a test, of its own."""
    interval_level: values.Probability = 0.95
    """The probability of the credible intervals."""

    @field_validator("by", mode="before", json_schema_input_type=str | list[str | int] | dict[str, str])
    @classmethod
    def _name_labels(cls, labels: object) -> object:
        labels = values.as_list(labels)
        if isinstance(labels, list):
            return {str(parse_field(str(field))): field for field in labels}
        return labels

    @cached_property
    def label_names(self) -> list[str]:
        """In the order of a stream's key, which does not depend on their order in the config."""
        return sorted(self.by)


class Measuring(Section):
    """What is read from an event, and under which model."""

    model: Annotated[str, values.CaseBlind, WithJsonSchema(values.one_of(MODEL_NAMES))]
    """`proportion`, `rate`, `normal` or `lognormal`."""
    value: values.Amount | None = None
    """An expression: true or false for a proportion, a count for a rate (1 by default), otherwise a number."""
    trials: values.Amount | None = None
    """For a proportion: an expression. `value` is then a count of successes."""
    exposure: values.Amount | None = None
    """For a rate, in place of `per`: an expression."""
    known_sd: Annotated[float, Field(gt=0)] | None = None
    """For a normal whose standard deviation is known."""
    known_mean: float | None = None
    """For a normal whose mean is known, so that its variance is estimated."""
    prior: Annotated[Any, values.CaseBlind] = "jeffreys"
    """`jeffreys`, `uniform`, a conjugate prior's parameters, `quantiles`, `values` or `mixture`."""
    dispersion: values.Dispersion = None  # None is `auto`.
    """How many times the textbook's variance the data have. `auto` learns it, so that bursty traffic does not page."""
    missing: Annotated[Literal["reject", "skip"], values.CaseBlind] = "reject"
    """`skip` passes over an event whose value or time is missing or unreadable."""

    @field_validator("model")
    @classmethod
    def _check_model(cls, name: str) -> str:
        if name not in MODEL_NAMES:
            raise ValueError(f"{name!r} is not one of {', '.join(MODEL_NAMES)}")
        return name

    @cached_property
    def inference(self) -> Model[Any]:
        return build_model(self.model, self.prior, known_sd=self.known_sd, known_mean=self.known_mean)


class Tap(Measuring, Counting):
    """All that the fold needs to know to make a tally."""

    @property
    def required_fields(self) -> list[str]:
        """Besides those of its value."""
        return []

    @property
    def subject_field(self) -> str | None:
        """Where it has one, its tally has a row for each event, with the event's time and value for statistics."""
        return None

    @property
    def width(self) -> int:
        """The number of statistics in its rows."""
        return 2 if self.subject_field else len(self.inference.statistics.zeros(0).columns)

    @cached_property
    def condition(self) -> Expression:
        return compile_expression(self.where or "true", Kind.BOOLEAN)

    @cached_property
    def measure(self) -> Expression:
        is_yes_or_no = self.model == "proportion" and self.trials is None
        return compile_expression(self.value or "1", Kind.BOOLEAN if is_yes_or_no else Kind.NUMBER)

    @cached_property
    def extent(self) -> Expression:
        return compile_expression(self.trials or self.exposure or "1", Kind.NUMBER)

    @cached_property
    def fingerprint(self) -> str:
        """Changes exactly when statistics counted earlier would mean something else."""
        expressions = [text and _TOKEN.findall(text) for text in (self.where, self.value, self.trials, self.exposure)]
        return digest([self.source, self.model, *expressions, self.subject_field, sorted(self.by.items())])


class Metric(Tap):
    per: values.Period = SECOND
    """For a rate whose exposure is elapsed event time: its unit."""
    half_life: values.PeriodOrNever = None
    """How fast evidence is forgotten; the prior is not. The default is `never`, but a metric with alerts must give
    it."""
    predict: Annotated[float, Field(gt=0)] | None = None
    """Adds the predictive distribution of that many trials, units of exposure, or observations' mean."""
    max_streams: int = Field(default=100_000, ge=1)
    """Shared evenly among the shards. Further label sets are pooled in streams labelled `_overflow-N`, which never
    alert."""
    expire_after: values.PeriodOrNever = None
    """Drops a silent stream, resolves its alerts, and deletes its summary. The default is `7d` with a `half_life`, and
    otherwise `never`."""
    alerts: dict[values.Name, Alert] = {}
    """By name. `spike: proportion > 2%` is short for a change alert with that `when`."""

    @cached_property
    def reference_inference(self) -> Model[Any]:
        return build_model(self.model, known_sd=self.known_sd, known_mean=self.known_mean)

    @property
    def has_discrete_prior(self) -> bool:
        return isinstance(self.prior, dict) and "values" in self.prior

    @property
    def is_clocked(self) -> bool:
        """Whether exposure is elapsed event time."""
        return self.model == "rate" and self.exposure is None

    @property
    def expiry(self) -> int | None:
        return self.expire_after if "expire_after" in self.model_fields_set else 7 * DAY if self.half_life else None
