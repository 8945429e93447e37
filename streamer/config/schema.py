"""The config's keys, types and defaults. Rules that span several keys are in `consistency`."""

import json
import re
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import duckdb
from pydantic import (
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    field_validator,
    model_validator,
)

from streamer.config import values
from streamer.config.access import Access
from streamer.config.experiments import Experiment
from streamer.config.kafka import Kafka
from streamer.config.metrics import Metric, Tap
from streamer.config.section import Section, digest
from streamer.errors import StateError
from streamer.times import MILLISECOND, SECOND

EPOCH_UNITS = {"epoch_s": SECOND, "epoch_ms": MILLISECOND, "epoch_us": 1, "epoch_ns": 1e-3}
DECIMAL_YEAR = "decimal_year"
SPREADSHEET = "spreadsheet"
"""Days since 30 December 1899, as spreadsheets store a time."""
_NAMED_FORMATS = (*EPOCH_UNITS, DECIMAL_YEAR, SPREADSHEET)
_DEFINITIONS = ("sources", "metrics", "experiments")


class Time(Section):
    field: values.FieldName
    """The field that holds an event's time."""
    format: str | None = None
    """A strptime pattern, `epoch_s`, `epoch_ms`, `epoch_us`, `epoch_ns`, `decimal_year`, or `spreadsheet` for days
    since 30 December 1899. Usual spellings need none."""
    zone: values.Zone = "UTC"
    """Of times that name no zone, such as `Europe/Paris`."""

    @classmethod
    def from_shorthand(cls, text: str) -> object:
        return {"field": text}

    @field_validator("format")
    @classmethod
    def _check_format(cls, pattern: str | None) -> str | None:
        if pattern is None or pattern in _NAMED_FORMATS:
            return pattern
        if "%" not in pattern:
            raise ValueError(f"expected a strptime pattern such as %d/%m/%Y, or one of {', '.join(_NAMED_FORMATS)}")
        try:
            with duckdb.connect(config={"threads": 1}) as database:
                database.execute("SELECT try_strptime('', ?) IS NULL", [pattern])
        except duckdb.Error as error:
            raise ValueError(str(error).splitlines()[0]) from None
        return pattern


class Source(Section):
    topics: Annotated[list[values.Name], BeforeValidator(values.as_list), Field(min_length=1)] | None = None
    """One or a list. The default is the source's name."""
    start: Annotated[Literal["earliest", "latest"], values.CaseBlind] = "earliest"
    """`earliest` or `latest`. Only for the first start; a partition added later is read from its beginning."""
    time: Time | None = None
    """A field, or `{field, format, zone}`. The default is the Kafka record's time, or that of arrival."""
    step: values.Period = SECOND
    """Evidence is weighed once for each step of event time."""
    grace: values.Duration = 2 * SECOND
    """How long a step waits for stragglers."""
    idle: values.PeriodOrNever = 5 * SECOND
    """When an empty partition stops holding time back; or `never`."""
    unwrap: Annotated[list[values.FieldName], BeforeValidator(values.as_list), Field(max_length=8)] = []
    """Fields that hold JSON in a string, or a batch of events."""
    headers: Annotated[list[values.Text], BeforeValidator(values.as_list)] = []
    """Kafka headers to read as fields."""


class Notify(Section):
    alertmanager: values.Urls = []
    """The URL of an Alertmanager, or a list of its replicas."""
    webhook: values.Urls = []
    """A URL to which each alert is posted, or a list of them."""


class Receiver(NamedTuple):
    kind: str
    url: str

    def __str__(self) -> str:
        """Without the URL's path and user, which often hold a token."""
        return f"the {self.kind} at {re.split('[/?]', self.url)[2].rpartition('@')[2]}"

    @property
    def id(self) -> str:
        """For snapshots, where a URL's token must not go."""
        return digest(self)


class Config(Access):
    name: values.Name = "streamer"
    """The consumer group, and the prefix of the topics."""
    kafka: Kafka | None = None
    """The cluster. Without it the service runs embedded: events come by HTTP, and the state is in SQLite."""
    state_dir: Path = Path(".streamer")
    """Where the embedded service keeps its state."""
    shards: int = Field(default=16, ge=1, le=1024)
    """The most workers that can hold streams."""
    summary_every: values.Period = 10 * SECOND
    """How often streams that had events are published. All others are every five minutes."""
    notify: list[Notify] = []
    """Where alerts go: a list of `alertmanager: URL` and `webhook: URL`."""
    sources: dict[values.Name, Source] = Field(min_length=1)
    """By name: where events come from."""
    metrics: dict[values.Name, Metric] = {}
    """By name: what is estimated, and alerted on."""
    experiments: dict[values.Name, Experiment] = {}
    """By name: A/B tests and canaries."""
    _definitions: str = ""

    @field_validator("kafka", mode="before")
    @classmethod
    def _keep_empty_kafka_block(cls, block: object) -> object:
        """An empty block is a mistake, and must not turn into an embedded service."""
        return {} if block is None else block

    @model_validator(mode="before")
    @classmethod
    def _default_source(cls, document: Any) -> Any:
        match document:
            case {"sources": dict(sources)} if len(sources) == 1:
                default = {"source": next(iter(sources))}
                for key in ("metrics", "experiments"):
                    if isinstance(entries := document.get(key), dict):
                        filled = {
                            name: default | each if isinstance(each, dict) else each for name, each in entries.items()
                        }
                        document = document | {key: filled}
        return document

    @model_validator(mode="wrap")
    @classmethod
    def _keep_definitions(cls, document: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        config = validate(document)
        config._definitions = json.dumps({key: document[key] for key in _DEFINITIONS if key in document}, default=str)
        return config

    @property
    def definitions(self) -> str:
        """Its sources, metrics and experiments, which all workers share. Addresses and credentials are not in it."""
        return self._definitions

    @cached_property
    def definitions_id(self) -> str:
        return digest(self.definitions)

    def redefined(self, definitions: str) -> "Config":
        if definitions == self.definitions:
            return self
        own = {key: value for key, value in self if key in Config.model_fields and key not in _DEFINITIONS}
        return _defined_by(definitions).model_copy(update=own)

    def experiments_of(self, source: str) -> dict[str, Experiment]:
        return {name: experiment for name, experiment in self.experiments.items() if experiment.source == source}

    def taps_of(self, source: str) -> dict[str, Tap]:
        """Everything that is counted from a source. An experiment's taps are named for it, and then their part."""
        experiments = self.experiments_of(source).items()
        parts = {name + part: tap for name, experiment in experiments for part, tap in experiment.taps.items()}
        return {**self.metrics_of(source), **parts}

    def source_of(self, name: str) -> str:
        """Of a metric or an experiment."""
        return str((self.metrics.get(name) or self.experiments[name]).source)

    def metrics_of(self, source: str) -> dict[str, Metric]:
        return {name: metric for name, metric in self.metrics.items() if metric.source == source}

    def topics_of(self, source: str) -> list[str]:
        return list(dict.fromkeys(self.sources[source].topics or [source]))

    @property
    def receivers(self) -> list[Receiver]:
        return list(dict.fromkeys(Receiver(kind, url) for entry in self.notify for kind, urls in entry for url in urls))

    @cached_property
    def sources_by_name(self) -> dict[str, str]:
        """Of each metric and experiment."""
        return {name: self.source_of(name) for name in (*self.metrics, *self.experiments)}

    @cached_property
    def used_sources(self) -> dict[str, Source]:
        return {name: source for name, source in self.sources.items() if self.taps_of(name)}


@lru_cache(8)
def _defined_by(definitions: str) -> Config:
    try:
        return Config.model_validate(json.loads(definitions))
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise StateError(f"the stored config has {place}, which this version cannot read: upgrade it") from None
