"""The config's keys, types and defaults. Rules that span several keys are in `consistency`."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import astuple
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import duckdb
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from streamer.alerts.schedule import Shift
from streamer.config import values
from streamer.config.expressions import Expression, Kind, compile_expression, parse_field
from streamer.inference import MODEL_NAMES, build_model
from streamer.inference.hypothesis import Hypothesis
from streamer.inference.model import Model
from streamer.times import DAY, MILLISECOND, SECOND

EPOCH_UNITS = {"epoch_s": SECOND, "epoch_ms": MILLISECOND, "epoch_us": 1, "epoch_ns": 1e-3}
LABEL_REFERENCE = re.compile(r"\{\{ *\$?labels\.(\S+?) *\}\}")
_CaseBlind = BeforeValidator(values.lower_case)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, value: object) -> object:
        """`name:` with nothing after it is an empty section."""
        if isinstance(value, str):
            return cls.from_shorthand(value)
        return {} if value is None else value

    @classmethod
    def from_shorthand(cls, text: str) -> object:
        return text


class Kafka(Section):
    bootstrap: Annotated[list[str], BeforeValidator(values.as_list), Field(min_length=1)]
    create_topics: bool = True

    @field_validator("bootstrap")
    @classmethod
    def _split_addresses(cls, entries: list[str]) -> list[str]:
        addresses = [address.strip() for entry in entries for address in entry.split(",")]
        if not all(values.parse_address(address).port for address in addresses):
            raise ValueError("a broker's port cannot be 0")
        return addresses


class Time(Section):
    field: values.FieldName
    format: str | None = None
    zone: values.Zone = "UTC"

    @classmethod
    def from_shorthand(cls, text: str) -> object:
        return {"field": text}

    @field_validator("format")
    @classmethod
    def _check_format(cls, pattern: str | None) -> str | None:
        if pattern is None or pattern in EPOCH_UNITS:
            return pattern
        if "%" not in pattern:
            raise ValueError(f"expected a strptime pattern such as %d/%m/%Y, or one of {', '.join(EPOCH_UNITS)}")
        try:
            with duckdb.connect(config={"threads": 1}) as database:
                database.execute("SELECT try_strptime('', ?) IS NULL", [pattern])
        except duckdb.Error as error:
            raise ValueError(str(error).splitlines()[0]) from None
        return pattern


class Source(Section):
    topics: Annotated[list[values.Name], BeforeValidator(values.as_list), Field(min_length=1)] | None = None
    start: Annotated[Literal["earliest", "latest"], _CaseBlind] = "earliest"
    time: Time | None = None
    step: values.Period = SECOND
    grace: values.Duration = 2 * SECOND
    idle: values.PeriodOrNever = 5 * SECOND


class Alert(Section):
    kind: Annotated[Literal["threshold", "change"], _CaseBlind] = "change"
    when: values.Claim
    false_alarm_every: values.Period = 30 * DAY
    probability: values.Probability = 0.99
    resolve_below: values.Probability = 0.5
    hold: values.Duration = Field(default=0, alias="for")
    guard: bool = True
    null_prior: values.Probability = 0.5
    during: values.Shifts = []
    alert_labels: values.Tags = {}
    annotations: values.Tags = {}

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
        return _digest([self.kind, astuple(self.hypothesis)])

    def annotations_for(self, labels: Mapping[str, str]) -> dict[str, str]:
        return {
            name: LABEL_REFERENCE.sub(lambda match: labels[match[1]], text) for name, text in self.annotations.items()
        }


class Metric(Section):
    source: str | None = None
    model: Annotated[str, _CaseBlind]
    where: values.Condition | None = None
    by: dict[str, values.FieldName] = Field(default={}, max_length=32)
    value: values.Amount | None = None
    trials: values.Amount | None = None
    exposure: values.Amount | None = None
    per: values.Period = SECOND
    known_sd: Annotated[float, Field(gt=0)] | None = None
    known_mean: float | None = None
    prior: Annotated[Any, _CaseBlind] = "jeffreys"
    half_life: values.PeriodOrNever = None
    dispersion: values.Dispersion = None
    """None is `auto`."""
    interval_level: values.Probability = 0.95
    predict: Annotated[float, Field(gt=0)] | None = None
    missing: Annotated[Literal["reject", "skip"], _CaseBlind] = "reject"
    max_streams: int = Field(default=100_000, ge=1)
    expire_after: values.PeriodOrNever = None
    alerts: dict[values.Name, Alert] = {}

    @field_validator("model")
    @classmethod
    def _check_model(cls, name: str) -> str:
        if name not in MODEL_NAMES:
            raise ValueError(f"{name!r} is not one of {', '.join(MODEL_NAMES)}")
        return name

    @field_validator("by", mode="before")
    @classmethod
    def _name_labels(cls, labels: object) -> object:
        labels = values.as_list(labels)
        if isinstance(labels, list):
            return {str(parse_field(str(field))): field for field in labels}
        return labels

    @cached_property
    def inference(self) -> Model[Any]:
        return build_model(self.model, self.prior, known_sd=self.known_sd, known_mean=self.known_mean)

    @property
    def is_clocked(self) -> bool:
        """Whether exposure is elapsed event time."""
        return self.model == "rate" and self.exposure is None

    @property
    def expiry(self) -> int | None:
        return self.expire_after if "expire_after" in self.model_fields_set else 7 * DAY if self.half_life else None

    @cached_property
    def label_names(self) -> list[str]:
        """In the order of a stream's key, which does not depend on their order in the config."""
        return sorted(self.by)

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
        counted = [self.source, self.model, self.where, self.value, self.trials, self.exposure, sorted(self.by.items())]
        return _digest(counted)


class Notify(Section):
    alertmanager: values.Urls = []
    webhook: values.Urls = []


class Receiver(NamedTuple):
    kind: str
    url: str

    @property
    def id(self) -> str:
        """For snapshots, where a URL's token must not go."""
        return _digest(self)


class Config(Section):
    name: values.Name = "streamer"
    kafka: Kafka | None = None
    listen: values.Listen = values.Address("127.0.0.1", 9464)
    state_dir: Path = Path(".streamer")
    shards: int = Field(default=16, ge=1, le=1024)
    summary_every: values.Period = 10 * SECOND
    notify: list[Notify] = []
    sources: dict[values.Name, Source] = Field(min_length=1)
    metrics: dict[values.Name, Metric] = Field(min_length=1)

    @field_validator("kafka", mode="before")
    @classmethod
    def _keep_empty_kafka_block(cls, block: object) -> object:
        """An empty block is a mistake, and must not turn into an embedded service."""
        return {} if block is None else block

    @model_validator(mode="before")
    @classmethod
    def _default_source(cls, document: Any) -> Any:
        match document:
            case {"sources": dict(sources), "metrics": dict(metrics)} if len(sources) == 1:
                default = {"source": next(iter(sources))}
                filled = {name: default | each if isinstance(each, dict) else each for name, each in metrics.items()}
                return document | {"metrics": filled}
        return document

    def metrics_of(self, source: str) -> dict[str, Metric]:
        return {name: metric for name, metric in self.metrics.items() if metric.source == source}

    def topics_of(self, source: str) -> list[str]:
        return list(dict.fromkeys(self.sources[source].topics or [source]))

    @property
    def receivers(self) -> list[Receiver]:
        return list(dict.fromkeys(Receiver(kind, url) for entry in self.notify for kind, urls in entry for url in urls))

    @cached_property
    def used_sources(self) -> dict[str, Source]:
        return {name: source for name, source in self.sources.items() if self.metrics_of(name)}
