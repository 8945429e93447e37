"""Small helpers for arrays of any shape."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamer.arrays import Bools, Floats


def floats(values: ArrayLike) -> Floats:
    return np.asarray(values, dtype=np.float64)


def patched(values: Floats, where: Bools, function: Callable[..., Floats], *arguments: Floats) -> Floats:
    """`values`, with `function(*arguments)` in the marked slots. Only those slots pay for the function."""
    if not where.any():
        return values
    result = np.array(values)
    if where.shape != result.shape:
        where = np.full(result.shape, where)
    # With few streams, numpy's broadcast_to would cost more than the function.
    whole = (part if part.shape == result.shape else np.full(result.shape, part) for part in arguments)
    result[where] = function(*(part[where] for part in whole))
    return result


def log_sum(logs: Floats) -> Floats:
    """log Σ exp over the last axis."""
    top = logs.max(axis=-1, keepdims=True)
    top = np.where(np.isfinite(top), top, 0.0)
    return floats(np.log(np.exp(logs - top).sum(axis=-1)) + top[..., 0])


def plain(values: Floats) -> list[Any]:
    """Python numbers for a record, with None for those that JSON cannot hold."""
    finite = np.isfinite(values)
    result: list[Any] = (values if finite.all() else np.where(finite, values, np.array(None))).tolist()
    return result
