"""A kernel's arguments: their shape, which selects the machine code, and the C values that it is called with."""

import ctypes
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

_SCALARS: dict[str, Any] = {"b": ctypes.c_bool, "i": ctypes.c_int64, "f": ctypes.c_double}


class ArrayShape(NamedTuple):
    dtype: np.dtype[Any]
    dimensions: int
    is_contiguous: bool
    is_aligned: bool


class TupleShape(NamedTuple):
    kind: type
    members: tuple[Hashable, ...]


def shape_of(value: Any) -> Hashable:
    """For a number, numpy's letter for its kind."""
    if isinstance(value, np.ndarray):
        return ArrayShape(value.dtype, value.ndim, value.flags.c_contiguous, value.flags.aligned)
    if isinstance(value, tuple):
        return TupleShape(type(value), tuple(map(shape_of, value)))
    return np.asarray(value).dtype.kind


def flattened(value: Any) -> Iterator[Any]:
    """In numba's calling convention, which the compiler checks by counting."""
    if isinstance(value, np.ndarray):
        no_owner = (ctypes.c_void_p(), ctypes.c_void_p())
        yield from (*no_owner, ctypes.c_ssize_t(value.size), ctypes.c_ssize_t(value.itemsize))
        yield ctypes.c_void_p(value.ctypes.data)
        yield from map(ctypes.c_ssize_t, (*value.shape, *value.strides))
    elif isinstance(value, tuple):
        for member in value:
            yield from flattened(member)
    else:
        scalar = np.asarray(value)
        yield _SCALARS[scalar.dtype.kind](scalar.item())
