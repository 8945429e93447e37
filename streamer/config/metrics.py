"""A metric's keys, in the groups that it shares with an experiment."""

import re
from collections.abc import Mapping
from dataclasses import astuple
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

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
    annotations: values.Tags = {}

    def annotations_for(self, labels: Mapping[str, str]) -> dict[str, str]:
        return {
            name: LABEL_REFERENCE.sub(lambda match: labels.get(match[1], ""), text)
            for name, text in self.annotations.items()
        }


class Alert(Annotations):
    kind: Annotated[Literal["threshold", "change"], values.CaseBlind] = "change"
    when: values.Claim
    false_alarm_every: values.Period = 30 * DAY
    probability: values.Probability = 0.99
    resolve_below: values.Probability = 0.5
    hold: values.Duration = Field(default=0, alias="for")
    guard: bool = True
    null_prior: values.Probability = 0.5
    during: values.Shifts = []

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
    where: values.Condition | None = None
    by: dict[str, values.FieldName] = Field(default={}, max_length=32)
    interval_level: values.Probability = 0.95

    @field_validator("by", mode="before")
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

    model: Annotated[str, values.CaseBlind]
    value: values.Amount | None = None
    trials: values.Amount | None = None
    exposure: values.Amount | None = None
    known_sd: Annotated[float, Field(gt=0)] | None = None
    known_mean: float | None = None
    prior: Annotated[Any, values.CaseBlind] = "jeffreys"
    dispersion: values.Dispersion = None
    """None is `auto`."""
    missing: Annotated[Literal["reject", "skip"], values.CaseBlind] = "reject"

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
    half_life: values.PeriodOrNever = None
    predict: Annotated[float, Field(gt=0)] | None = None
    max_streams: int = Field(default=100_000, ge=1)
    expire_after: values.PeriodOrNever = None
    alerts: dict[values.Name, Alert] = {}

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
