"""Checks on the plain values that a config gives a model."""

import reprlib
from collections.abc import Mapping, Sequence

import numpy as np

from streamer.arrays import Floats
from streamer.inference.errors import ModelError, Place
from streamer.inference.numerics.elementwise import floats

LARGEST = 1e100
"""No value, parameter or limit is larger, so that sums of their squares stay finite."""
SMALLEST = 1 / LARGEST
LARGEST_COUNT = 2.0**53
"""Beyond this, floats skip whole numbers."""


def shown(value: object) -> str:
    """Short, whatever the value's size or depth."""
    if isinstance(value, Mapping | list | tuple):
        return "a mapping" if isinstance(value, Mapping) else "a list"
    if isinstance(value, int) and abs(value) > LARGEST:
        return "a number of over 100 digits"
    return reprlib.repr(value.item() if isinstance(value, np.generic) else value)


def number(value: object, place: Place) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | np.integer | np.floating):
        raise ModelError(f"{_name(place)} must be a number, not {shown(value)}", place)
    if not abs(value if isinstance(value, int) else float(value)) <= LARGEST:
        raise ModelError(f"{_name(place)} must be finite and within ±{LARGEST:g}, not {shown(value)}", place)
    return float(value)


def positive(value: object, place: Place) -> float:
    checked = number(value, place)
    if checked < SMALLEST:
        bound = "positive" if checked <= 0 else f"at least {SMALLEST:g}"
        raise ModelError(f"{_name(place)} must be {bound}, not {checked:g}", place)
    return checked


def parameter(value: object, place: Place, *, signed: bool) -> Floats:
    """A number or, from the library, an array with one for each stream."""
    check = number if signed else positive
    if not isinstance(value, np.ndarray):
        return floats(check(value, place))
    if value.dtype.kind not in "iuf" or not value.size:
        raise ModelError(f"{_name(place)} must hold numbers", place)
    check(value.min(), place)
    check(value.max(), place)
    return value.astype(np.float64)


def items(value: object, place: Place, most: int) -> Sequence[object]:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, list | tuple):
        raise ModelError(f"{_name(place)} must be a list, not {shown(value)}", place)
    if not 1 <= len(value) <= most:
        raise ModelError(f"{_name(place)} must have from 1 to {most:,} items, not {len(value):,}", place)
    return value


def _name(place: Place) -> str:
    return f"{place[-2]}[{place[-1]}]" if isinstance(place[-1], int) else place[-1]
