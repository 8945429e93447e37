"""Modes and highest-probability sets of discrete distributions, from a table of their probabilities."""

import numpy as np

from streamer.arrays import Bools, Floats
from streamer.inference.distributions.base import Distribution
from streamer.inference.numerics.elementwise import floats

ROUNDING = 1e-12
"""Probabilities this close, relatively, count as equal when a quantile or a mode falls on a tie."""
_MOST_COUNTS = 5_000_000


def likeliest(values: Floats, mass: Floats) -> Floats:
    """The value of greatest mass along the last axis, or NaN if there is a tie."""
    top = mass >= mass.max(axis=-1, keepdims=True) * (1 - ROUNDING)
    return np.where(top.sum(axis=-1) == 1, (values * top).sum(axis=-1), np.nan)


def likeliest_set(mass: Floats, level: float) -> Bools:
    """The fewest values that hold `level` along the last axis, with any that tie with the last one in."""
    falling = -np.sort(-mass, axis=-1)
    needed = np.cumsum(falling, axis=-1) - falling < level * (1 - ROUNDING)
    cut: Floats = np.where(needed, falling, np.inf).min(axis=-1, keepdims=True)
    return mass >= cut * (1 - ROUNDING)


def likeliest_count(law: Distribution) -> Floats:
    flat = law.flattened(law.streams)
    modes = [likeliest(*_table(flat[slot : slot + 1], 1e-9)) for slot in range(flat.streams[0])]
    return floats(modes).reshape(law.streams)


def likeliest_counts(law: Distribution, level: float) -> Floats:
    """The highest-probability sets of a flattened law of counts, as runs in the layout of `hpd`."""
    regions = []
    for slot in range(law.streams[0]):
        counts, mass = _table(law[slot : slot + 1], (1 - level) * 1e-9)
        edges = np.flatnonzero(np.diff(likeliest_set(mass, level), prepend=False, append=False))
        regions.append(np.stack([counts[edges[::2]], counts[edges[1::2] - 1]], axis=-1))
    padded = np.full((len(regions), max(map(len, regions), default=1), 2), np.nan)
    for row, region in zip(padded, regions, strict=True):
        row[: len(region)] = region
    return padded


def _table(law: Distribution, neglected: float) -> tuple[Floats, Floats]:
    first, last = (law.quantile(floats(neglected), upper).item() for upper in (False, True))
    if not last - first < _MOST_COUNTS:
        raise ValueError(f"this distribution spreads over more than {_MOST_COUNTS:,} counts, too many to rank")
    counts = np.arange(first, last + 1)
    return counts, np.exp(law.log_density(counts))
