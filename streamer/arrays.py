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


def numbered(values: Ints) -> tuple[Ints, Ints]:
    """Each value's place among the distinct values, and those values in order.

    >>> numbered(np.array([7, 3, 7]))
    (array([1, 0, 1]), array([3, 7]))
    """
    if not len(values) or (span := int(values.max()) - int(least := values.min()) + 1) > 16 * len(values):
        distinct, places = np.unique(values, return_inverse=True)
        return places, distinct
    # Values that lie close together, as steps and slots mostly do, need no sort.
    distances, occurs, place_of = values - least, np.zeros(span, bool), np.empty(span, np.int64)
    occurs[distances] = True
    distinct = np.flatnonzero(occurs)
    place_of[distinct] = np.arange(len(distinct))
    return place_of.take(distances), distinct + least
