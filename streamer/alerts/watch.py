"""Translates a hypothesis about a model's quantity into the levels and limits that kernels work with."""

import math
from dataclasses import dataclass
from functools import cached_property

from streamer.alerts.kernels.counts import Counting
from streamer.alerts.kernels.family import Band, Family
from streamer.alerts.kernels.measurements import Measuring
from streamer.inference.hypothesis import Hypothesis

SPREADS = ("sd", "variance")


@dataclass(frozen=True)
class Watch:
    hypothesis: Hypothesis
    steps_per_exposure: float | None = None
    """Set where exposure is elapsed time."""
    known_sd: float | None = None
    known_mean: float | None = None

    @property
    def is_counted(self) -> bool:
        return self.hypothesis.quantity in ("proportion", "rate")

    @property
    def is_spread(self) -> bool:
        return self.hypothesis.quantity in SPREADS

    @property
    def directions(self) -> list[int]:
        """The way to a breach, for each side."""
        return {">": [1], "<": [-1]}.get(self.hypothesis.form, [-1, 1])

    @cached_property
    def limits(self) -> list[float]:
        """For each side, as levels."""
        ends = {-1: self.hypothesis.lower, 1: self.hypothesis.upper}
        return [self.in_data_units(ends[direction]) - self._origin for direction in self.directions]

    @cached_property
    def band(self) -> Band:
        if self.hypothesis.form == "between":
            # It is false on both sides, so no variation is harmless.
            return Band(self.limits[0], self.limits[0])
        ends = dict(zip(self.directions, self.limits, strict=True))
        return Band(ends.get(-1, -math.inf), ends.get(1, math.inf))

    def family(self, centre_retention: float = 0.0) -> Family:
        if self.is_counted:
            return Counting.of(self.hypothesis.quantity == "proportion", self.limits, self.directions)
        return Measuring(
            origin=self._origin,
            directions=(self.directions[0], self.directions[-1]),
            known_variance=float(self.known_sd or 0) ** 2,
            is_spread=self.is_spread,
            known_mean=math.nan if self.known_mean is None else float(self.known_mean),
            centre_retention=centre_retention,
        )

    def in_data_units(self, value: float) -> float:
        match self.hypothesis.quantity:
            case "median":
                return math.log(value)
            case "sd":
                return value * value
        return value / (self.steps_per_exposure or 1.0)

    @property
    def _origin(self) -> float:
        return 0.0 if self.is_counted else self.in_data_units(self.hypothesis.lower)
