"""Translates a hypothesis about a model's quantity into the levels and limits that kernels work with."""

import math
from dataclasses import dataclass
from functools import cached_property

from streamer.alerts.kernels.counts import Counting, multiplied
from streamer.alerts.kernels.family import Caution, Family
from streamer.alerts.kernels.measurements import Measuring
from streamer.alerts.kernels.noise import Scope
from streamer.inference.hypothesis import Hypothesis

_NEAR = 0.65
"""Counts within this factor of the limit are near a breach."""


@dataclass(frozen=True)
class Watch:
    hypothesis: Hypothesis
    steps_per_exposure: float | None = None
    """Set where exposure is elapsed time."""
    known_sd: float | None = None
    known_mean: float | None = None

    @property
    def is_proportion(self) -> bool:
        return self.hypothesis.quantity == "proportion"

    @property
    def is_counted(self) -> bool:
        return self.hypothesis.quantity in ("proportion", "rate")

    @property
    def is_spread(self) -> bool:
        return self.hypothesis.quantity in ("sd", "variance")

    @property
    def directions(self) -> list[int]:
        """The way to a breach, for each side."""
        return {">": [1], "<": [-1]}.get(self.hypothesis.form, [-1, 1])

    @cached_property
    def limits(self) -> list[float]:
        """For each side, as levels."""
        ends = {-1: self.hypothesis.lower, 1: self.hypothesis.upper}
        return [self.in_data_units(ends[direction]) - self.origin for direction in self.directions]

    @cached_property
    def scope(self) -> Scope:
        ends = dict(zip(self.directions, map(self._near, self.limits, self.directions), strict=True))
        lower, upper = ends.get(-1, -math.inf), ends.get(1, math.inf)
        if lower > upper or self.hypothesis.form == "between":
            lower = upper = sum(self.limits) / 2
        return Scope(lower, upper)

    def family(self, caution: Caution) -> Family:
        if self.is_counted:
            is_clocked = self.steps_per_exposure is not None
            return Counting.of(
                self.limits, self.directions, caution, is_proportion=self.is_proportion, is_clocked=is_clocked
            )
        return Measuring(
            origin=self.origin,
            directions=(self.directions[0], self.directions[-1]),
            known_variance=float(self.known_sd or 0) ** 2,
            is_spread=self.is_spread,
            known_mean=math.nan if self.known_mean is None else float(self.known_mean),
            caution=caution,
        )

    def _near(self, limit: float, direction: int) -> float:
        return multiplied(limit, _NEAR**direction, self.is_proportion) if self.is_counted else limit

    def in_data_units(self, value: float) -> float:
        match self.hypothesis.quantity:
            case "median":
                return math.log(value)
            case "sd":
                return value * value
        return value / (self.steps_per_exposure or 1.0)

    @property
    def origin(self) -> float:
        """A level is a value in the data's units, less this."""
        return 0.0 if self.is_counted else self.in_data_units(self.hypothesis.lower)
