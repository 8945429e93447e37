"""An experiment's keys, and the taps through which the fold counts for it."""

from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field

from streamer.config import values
from streamer.config.expressions import parse_field
from streamer.config.metrics import Annotations, Counting, Measuring, Tap
from streamer.config.section import digest

_ARM = ""
"""The label under which a tap holds the arm."""


class _Part(Tap):
    unit: str | None = None
    required: list[str] = []

    @property
    def required_fields(self) -> list[str]:
        return self.required

    @property
    def subject_field(self) -> str | None:
        return self.unit

    @cached_property
    def label_names(self) -> list[str]:
        """The arm comes last."""
        return sorted(self.by, key=lambda name: (name == _ARM, name))


class Measure(Measuring):
    """The goal, or a guardrail."""

    outcome: values.Condition | None = None
    better: Annotated[Literal["higher", "lower"], values.CaseBlind] = "higher"
    margin: values.Margin | None = None


class Experiment(Measure, Counting, Annotations):
    arm: values.FieldName
    control: values.Text
    split: dict[values.Text, Annotated[float, Field(gt=0)]] | None = None
    unit: values.FieldName | None = None
    assigned: values.Condition | None = None
    within: values.Duration = 0
    probability: values.Probability = 0.95
    min_duration: values.Duration = 0
    start: values.Moment | None = None
    end: values.Moment | None = None
    guardrails: dict[values.Name, Measure] = Field(default={}, max_length=16)

    @property
    def measures(self) -> dict[str, Measure]:
        """By what follows the experiment's name in that of their tap."""
        return {"": self} | {f"/{name}": guardrail for name, guardrail in self.guardrails.items()}

    @cached_property
    def taps(self) -> dict[str, Tap]:
        """With `unit`: one for assignments, and one for each measure's outcomes. Otherwise one for each measure."""
        has_arm, labels = f"{parse_field(self.arm).sql} IS NOT NULL", self.by | {_ARM: self.arm}
        if not self.unit:
            return {
                name: self._tap(measure, has_arm if name else None, by=labels, required=[self.arm])
                for name, measure in self.measures.items()
            }
        assignments = self._tap(
            Measure(model="rate"), self.assigned or has_arm, by=labels, required=[self.arm, self.unit]
        )
        return {"/": assignments} | {
            name: self._tap(measure, measure.outcome, required=[self.unit]) for name, measure in self.measures.items()
        }

    @cached_property
    def fingerprint(self) -> str:
        """Changes exactly when subjects counted earlier would mean something else."""
        return digest(
            [self.control, self.within, self.start, [(name, tap.fingerprint) for name, tap in self.taps.items()]]
        )

    @cached_property
    def rules(self) -> str:
        """Changes exactly when decisions made earlier might not be made again."""
        measures = [
            (each.better, each.margin, each.dispersion, each.known_sd, each.known_mean)
            for each in self.measures.values()
        ]
        return digest([measures, self.probability, sorted((self.split or {}).items()), self.min_duration, self.end])

    def _tap(self, measure: Measure, condition: str | None, **keys: Any) -> Tap:
        # Each part is on a line of its own, in case it ends in a comment.
        where = " AND ".join(f"({part}\n)" for part in (self.where, condition) if part) or None
        keys |= {key: getattr(measure, key) for key in Measuring.model_fields}
        if measure.model == "rate":
            keys["exposure"] = measure.exposure or "1"
        return _Part.model_construct(source=self.source, where=where, unit=self.unit, **keys)
