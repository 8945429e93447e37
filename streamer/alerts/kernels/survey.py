"""Learns the noise along a timeline's rows, for threshold alerts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamer.alerts.kernels import noise
from streamer.alerts.kernels.family import Family, Fields, Stream
from streamer.alerts.kernels.rows import Rows, silent_steps
from streamer.arrays import Floats
from streamer.jit import compiled, kernel

FIELDS: Fields = [("noise", np.float64)]
"""The dispersion times the family's unit variance, as of the last step with events."""


@kernel
def survey(family: Family, scope: noise.Scope, state: NDArray[Any], rows: Rows, noises: Floats) -> None:
    """Writes each row's noise to `noises`."""
    for row in range(len(rows.slot)):
        noises[row] = _take_row(family, scope, state[rows.slot[row]], rows, row)


@kernel
def survey_clocked(family: Family, scope: noise.Scope, state: NDArray[Any], rows: Rows, noises: Floats) -> None:
    """As `survey`, where each step is a unit of exposure whether or not it has a row."""
    for row in range(len(rows.slot)):
        stream = state[rows.slot[row]]
        noises[row] = _take_row(family, scope, stream, rows, row)
        now, end = silent_steps(rows, row)
        while now < end:
            steps = noise.silence_until_lesson(scope, stream, end - now)
            noise.learn_silence(family, scope, stream, steps)
            now += steps


@compiled
def _take_row(family: Family, scope: noise.Scope, stream: Stream, rows: Rows, row: int) -> float:
    if rows.is_evidence[row]:
        step = family.read(stream, (rows.first[row], rows.second[row], rows.third[row]))
        if step.weight > 0:
            noise.learn(family, scope, stream, step)
    if rows.is_evidence[row] or stream["steps"] == 0:
        stream["noise"] = family.assumed_dispersion(stream, noise.surplus(scope, stream)) * family.unit_variance(stream)
    return float(stream["noise"])
