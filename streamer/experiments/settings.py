"""What an experiment measures and how it is decided. Time is counted in steps."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from streamer.experiments.figures.arms import Better, check_comparable
from streamer.experiments.verdicts.likelihoods import Likelihood, likelihood_of
from streamer.inference import ModelError
from streamer.inference.conjugate_model import ConjugateModel

MOST_ARMS = 64


@dataclass(frozen=True)
class Measure:
    """The goal, or a guardrail."""

    model: ConjugateModel[Any]
    better: Better = "higher"
    margin: float | None = None
    """A relative difference too small to matter."""
    dispersion: float | Literal["auto"] = "auto"

    def __post_init__(self) -> None:
        check_comparable(self.model)
        if self.better not in ("higher", "lower"):
            raise ModelError(f"better must be higher or lower, not {self.better!r}", ("better",))
        if isinstance(self.margin, str):
            raise ModelError(f"give the margin as a number, such as 0.05, not {self.margin!r}", ("margin",))
        if self.margin is not None and not 0 < self.margin < (1 if self.better == "higher" else math.inf):
            raise ModelError("a margin must be above 0, and below 100% where higher is better", ("margin",))
        if self.dispersion != "auto" and (isinstance(self.dispersion, str) or not 0 < self.dispersion < math.inf):
            raise ModelError(f"dispersion must be auto or a positive number, not {self.dispersion!r}", ("dispersion",))

    @cached_property
    def likelihood(self) -> Likelihood:
        return likelihood_of(self.model)


@dataclass(frozen=True, kw_only=True)
class Settings:
    control: str
    goal: Measure
    guardrails: Mapping[str, Measure] = field(default_factory=dict)
    probability: float = 0.95
    interval_level: float = 0.95
    split: Mapping[str, float] | None = None
    """The planned shares, in any unit. It turns on the sample-ratio check, and makes other arms unknown."""
    arms: Sequence[str] = ()
    """Without a split: arms that are expected. They are shown, and share the error, before they have subjects."""
    min_steps: int = 0
    """Nothing is decided until this many steps have closed, counted from `start` or else from the first subject."""
    start: int | None = None
    """The first step that counts."""
    end: int | None = None
    """The first step that does not. The planned look is at the close of the one before."""
    is_timed: bool = True
    """False where steps are only batches of rows, in an order that means nothing. Plain counts are then compared."""

    def __post_init__(self) -> None:
        if not 0.5 <= self.probability < 1:
            raise ModelError(f"probability must be at least 0.5 and below 1, not {self.probability}", ("probability",))
        if not 0 < self.interval_level < 1:
            raise ModelError("interval_level must be strictly between 0 and 1", ("interval_level",))
        if self.min_steps < 0:
            raise ModelError("min_duration must not be negative", ("min_duration",))
        if self.start is not None and self.end is not None and self.end - self.start < max(self.min_steps, 1):
            raise ModelError("end must come after start, by min_duration at least", ("end",))
        if self.split is not None:
            _check_split(self.split, self.control)

    @cached_property
    def planned_arms(self) -> frozenset[str]:
        return frozenset({self.control, *(self.split or self.arms)})

    @cached_property
    def measures(self) -> list[Measure]:
        """The goal, then the guardrails."""
        return [self.goal, *self.guardrails.values()]


def _check_split(split: Mapping[str, float], control: str) -> None:
    if control not in split or not 2 <= len(split) <= MOST_ARMS:
        raise ModelError(f"split must name the control, {control}, and 1 to {MOST_ARMS - 1} other arms", ("split",))
    for arm, share in split.items():
        if not 0 < share < math.inf:
            raise ModelError(f"the share of {arm} must be a positive number, not {share}", ("split", arm))
