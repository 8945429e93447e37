"""Checks on the library's arguments and results."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from streamer.arrays import Bools, Floats
from streamer.inference.numerics.elementwise import floats
from streamer.library.errors import UndefinedError

Figure: TypeAlias = float | Floats
"""A float for one stream and one argument, and otherwise an array."""


def numbers(values: ArrayLike, name: str) -> Floats:
    array = floats(values)
    if np.isnan(array).any():
        raise ValueError(f"{name} must not be NaN")
    return array


def probabilities(values: ArrayLike, name: str) -> Floats:
    array = numbers(values, name)
    if ((array < 0) | (array > 1)).any():
        raise ValueError(f"{name} must be from 0 to 1")
    return array


def fraction(value: float, name: str) -> float:
    if not 0 < value < 1:
        raise ValueError(f"{name} must be strictly between 0 and 1, not {value}")
    return float(value)


def figure(values: Floats, name: str, cause: str = "it is beyond the range of a float") -> Figure:
    missing = np.isnan(values)
    if missing.any():
        raise UndefinedError(f"there is no {name}{which(missing)}: {cause}")
    return np.array(values) if np.ndim(values) else float(values)


def which(marked: Bools) -> str:
    """Words that point to the first marked slot, if there is more than one slot."""
    if not marked.ndim:
        return ""
    first = ", ".join(map(str, np.argwhere(marked)[0]))
    others = int(marked.sum()) - 1
    return f" at [{first}]" + (f" and {others:,} more" if others else "")
