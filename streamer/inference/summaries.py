"""The fields of summary records, as plain Python."""

from typing import Any

import numpy as np

from streamer.arrays import Floats
from streamer.inference.distributions.base import Distribution
from streamer.inference.numerics.elementwise import plain

FIGURES = ("estimate", "estimate_sd", "median", "mode", "interval", "hpd")


def describe(law: Distribution, level: float) -> list[dict[str, Any]]:
    """The `FIGURES` of each slot of a flattened, proper distribution."""
    columns = (law.estimate(), np.sqrt(law.variance()), law.median(), law.mode(), _interval(law, level))
    return [
        {"estimate": estimate, "estimate_sd": sd, "median": median, "mode": mode, "interval": interval, "hpd": hpd}
        for estimate, sd, median, mode, interval, hpd in zip(*map(plain, columns), regions(law.hpd(level)), strict=True)
    ]


def describe_predictive(law: Distribution, level: float) -> list[dict[str, Any]]:
    columns = (law.mean(), np.sqrt(law.variance()), _interval(law, level))
    return [{"mean": mean, "sd": sd, "interval": ends} for mean, sd, ends in zip(*map(plain, columns), strict=True)]


def regions(padded: Floats) -> list[Any]:
    """Each stream's list of intervals, without the padding."""
    rows = plain(padded)
    counts = (~np.isnan(padded[:, :, 0])).sum(axis=-1)
    for slot in np.flatnonzero(counts < padded.shape[1]).tolist():
        rows[slot] = rows[slot][: counts[slot]] or None
    return rows


def _interval(law: Distribution, level: float) -> Floats:
    return np.stack(law.interval(level), axis=-1)
