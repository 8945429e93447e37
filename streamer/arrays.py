"""Names for the arrays that the whole package passes around, and the edges of their runs."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Index: TypeAlias = Ints | Bools | slice


def firsts(values: Ints) -> Bools:
    """Which elements begin a run of equal ones."""
    edges = np.ones(len(values), bool)
    edges[1:] = values[1:] != values[:-1]
    return edges


def lasts(values: Ints) -> Bools:
    """Which elements end a run of equal ones."""
    return firsts(values[::-1])[::-1]
