"""Checks on the plain values that a config gives a model."""

import reprlib
from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np

from streamer.inference.errors import ModelError, Place

LARGEST = 1e100
"""No value, parameter or limit is larger, so that sums of their squares stay finite."""
SMALLEST = 1 / LARGEST


def shown(value: object) -> str:
    """Short, whatever the value's size or depth."""
    if isinstance(value, Mapping | list | tuple):
        return "a mapping" if isinstance(value, Mapping) else "a list"
    return reprlib.repr(value.item() if isinstance(value, np.generic) else value)


def number(value: object, place: Place) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise ModelError(f"{_name(place)} must be a number, not {shown(value)}", place)
    if not abs(value) <= LARGEST:
        raise ModelError(f"{_name(place)} must be finite and within ±{LARGEST:g}, not {shown(value)}", place)
    return float(value)


def positive(value: object, place: Place) -> float:
    checked = number(value, place)
    if checked < SMALLEST:
        bound = "positive" if checked <= 0 else f"at least {SMALLEST:g}"
        raise ModelError(f"{_name(place)} must be {bound}, not {checked:g}", place)
    return checked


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
