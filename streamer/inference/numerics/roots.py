"""Root finding for many streams at once. A slot stops costing time as soon as it has converged."""

from collections.abc import Callable

import numpy as np

from streamer.arrays import Bools, Floats, Ints

Equation = Callable[[Floats, Ints], tuple[Floats, Floats | None]]
"""An increasing function's value at x in the given slots, and its slope where that is known."""

_FREE_STEPS = 12
_BISECTIONS = 66
_LARGEST_LOGARITHM = 256


def solve(equation: Equation, low: Floats, high: Floats, start: Floats, tolerance: float) -> Floats:
    """Where `equation` crosses 0 between `low` and `high`, by Newton or secant steps that fall back on bisection.

    It takes one more step once the equation's value is within `tolerance` of 0. A NaN value gives a NaN root.
    """
    root = np.array(start)
    slots: Ints = np.arange(root.size)
    x = start
    last_x = last_value = np.full(root.size, np.nan)
    for attempt in range(_FREE_STEPS + 2 * _BISECTIONS):
        if not slots.size:
            break
        value, slope = equation(x, slots)
        low, high = np.where(value < 0, x, low), np.where(value < 0, high, x)
        proposal = x - value / ((value - last_value) / (x - last_x) if slope is None else slope)
        usable = (proposal > low) & (proposal < high)
        middle = _middle(low, high)
        done = ~(np.abs(value) > tolerance) | (middle <= low) | (middle >= high)
        if slope is not None:
            done |= (proposal == x) & np.isfinite(slope)
        root[slots] = np.where(np.isnan(value), np.nan, np.where(usable, proposal, x))
        following = np.where(usable & (attempt < _FREE_STEPS or attempt % 2 == 0), proposal, middle)
        going = np.flatnonzero(~done)
        slots = slots[going]
        x, low, high, last_x, last_value = (part[going] for part in (following, low, high, x, value))
    return np.where(np.abs(root) == np.finfo(np.float64).max, root * np.inf, root)


def solve_for_logarithm(increasing: Callable[[Floats], Floats]) -> Floats:
    """The positive root of one function, whose order of magnitude is unknown."""
    low, high = np.array([-1.0]), np.array([1.0])
    while increasing(np.exp(low)) > 0 and low > -_LARGEST_LOGARITHM:
        low, high = 2 * low, low
    while increasing(np.exp(high)) < 0 and high < _LARGEST_LOGARITHM:
        low, high = high, 2 * high
    root = solve(lambda x, _: (increasing(np.exp(x)), None), low, high, (low + high) / 2, tolerance=1e-13)
    return np.exp(root).reshape(())


def first_whole(reached: Callable[[Floats, Ints], Bools], guess: Floats, largest: Floats) -> Floats:
    """The least whole number from 0 to `largest` that has `reached` its goal, searched for outward from `guess`."""
    low, high = np.full(guess.size, -1.0), np.array(largest)
    probe = np.clip(guess, 0, largest)
    slots = np.flatnonzero(np.isfinite(probe))
    stride = 1.0
    while slots.size:
        here = probe[slots]
        enough = reached(here, slots)
        below = low[slots] = np.where(enough, low[slots], here)
        above = high[slots] = np.where(enough, here, high[slots])
        # Beyond 2⁵³ floats skip whole numbers, so a stride is at least one float wide.
        step = stride * np.maximum(np.spacing(here), 1)
        middle = np.floor(below / 2 + above / 2)
        following = probe[slots] = np.where(enough, np.maximum(here - step, middle), np.minimum(here + step, middle))
        slots = slots[(following > below) & (following < above)]
        stride *= 2
    return np.where(np.isfinite(guess), high, guess)


def _middle(low: Floats, high: Floats) -> Floats:
    """Halfway in the order of floats, so that 64 bisections pin a root of any magnitude."""
    first, last = _ranks(low.view(np.int64)), _ranks(high.view(np.int64))
    return _ranks((first >> 1) + (last >> 1) + (first & last & 1)).view(np.float64)


def _ranks(bits: Ints) -> Ints:
    return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)
