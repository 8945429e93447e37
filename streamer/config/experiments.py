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
    """With `unit`: an expression for the events that are a subject's outcomes. By default all are."""
    better: Annotated[Literal["higher", "lower"], values.CaseBlind] = "higher"
    """`higher` or `lower`."""
    margin: values.Margin | None = None
    """A relative difference too small to matter, such as `20%`."""


class Experiment(Measure, Counting, Annotations):
    arm: values.FieldName
    """The field that names the arm."""
    control: values.Text
    """The name of the arm with which the others are compared."""
    split: dict[values.Text, Annotated[float, Field(gt=0)]] | None = None
    """The planned shares, by arm. It turns on the sample-ratio check, and other arms are then unknown."""
    unit: values.FieldName | None = None
    """The field that tells whose event it is. Without it, each event is a subject."""
    assigned: values.Condition | None = None
    """With `unit`: an expression for the events that assign a subject. By default, those with an arm."""
    within: values.Duration = 0
    """How long after its assignment a subject is counted; required with `outcome`. With `0s`, only its first moment
    counts."""
    probability: values.Probability = 0.95
    """Equal arms get a winner at most 1 − this of the time."""
    min_duration: values.Duration = 0
    """Nothing is decided sooner, except by the look at `end`."""
    start: values.Moment | None = None
    """Subjects assigned before this time do not count."""
    end: values.Moment | None = None
    """Subjects assigned after this time do not count. It also gets one planned look, which needs less evidence."""
    guardrails: dict[values.Name, Measure] = Field(default={}, max_length=16)
    """By name: further measures, each with `model`, `value` and the keys that go with them, `outcome`, `better` and
    `margin`."""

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
