"""From a caller's observations to sufficient statistics."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamer.arrays import Bools, Floats, Ints
from streamer.inference.model import Model, S
from streamer.inference.numerics.elementwise import floats
from streamer.inference.statistics import Moments
from streamer.inference.values import LARGEST
from streamer.library.checks import which
from streamer.library.errors import DataError

_FLAGS_AT_ONCE = 1 << 16


def each(model: Model[S], values: ArrayLike, extent: ArrayLike) -> S:
    """The statistics of each observation on its own, in the shape of the arguments."""
    values, extent = _together(value=values, **{model.extent_key or "extent": extent})
    for faulty, words in model.faults(values, extent):
        _refuse(faulty, values, "value", words)
    return model.observe(values, extent)


def by_row(model: Model[S], values: ArrayLike, extent: ArrayLike) -> S:
    """Pooled along the last axis."""
    single = each(model, values, extent)
    if not single.columns[0].ndim:
        return single
    *streams, length = single.columns[0].shape
    count = int(np.prod(streams))
    pooled = reshaped(single, (count * length,)).pooled(np.repeat(np.arange(count), length), count)
    return reshaped(pooled, tuple(streams))


def by_stream(model: Model[S], values: ArrayLike, extent: ArrayLike, stream: ArrayLike, count: int | None) -> S:
    """Pooled by stream number, into `count` streams or as many as the numbers call for."""
    values, (numbers, count) = np.asarray(values), _stream_numbers(stream, count)
    if values.shape != numbers.shape or np.shape(extent) not in ((), numbers.shape):
        raise DataError(f"there must be one stream number for each observation, not {numbers.size} for {values.size}")
    if not np.ndim(extent) and _are_flags(values):
        try:
            return _pool_flags(each(model, [0, 1], extent), values, numbers, count)
        except DataError:
            pass  # The general path says which observation is at fault, if any is.
    return each(model, values, extent).pooled(numbers, count)


def sample_moments(count: ArrayLike, mean: ArrayLike, sd: ArrayLike) -> Moments:
    count, mean, sd = _together(count=count, mean=mean, sd=sd)
    _refuse((count < 0) | (count != np.floor(count)), count, "count", "is not a whole number from 0 up")
    _refuse(sd < 0, sd, "sd", "is negative")
    for name, values in (("count", count), ("mean", mean), ("sd", sd)):
        _refuse(np.abs(values) > LARGEST, values, name, "is too large to add up")
    return Moments(count, mean, np.maximum(count - 1, 0) * sd**2)


def reshaped(statistics: S, shape: tuple[int, ...]) -> S:
    return type(statistics)(*(np.reshape(column, shape) for column in statistics.columns))


def spread_over(statistics: S, streams: tuple[int, ...]) -> S:
    return type(statistics)(*(np.broadcast_to(column, streams) for column in statistics.columns))


def _together(**named: ArrayLike) -> tuple[Floats, ...]:
    arrays = [_finite(values, name) for name, values in named.items()]
    try:
        return tuple(np.broadcast_arrays(*arrays))
    except ValueError:
        shapes = " and ".join(f"{name} {array.shape}" for name, array in zip(named, arrays, strict=True))
        raise DataError(f"the shapes of {shapes} do not match") from None


def _finite(values: ArrayLike, name: str) -> Floats:
    if np.ma.is_masked(values):
        raise DataError(f"{name} has masked entries; leave them out")
    try:
        given = np.asarray(values)
        array = given.astype(np.float64, casting="unsafe" if given.dtype == object else "same_kind", copy=False)
    except (TypeError, ValueError, OverflowError):
        raise DataError(f"{name} must be a number or an array of numbers") from None
    _refuse(~np.isfinite(array), array, name, "is not a finite number")
    return array


def _refuse(faulty: Bools, values: Floats, name: str, words: str) -> None:
    if faulty.any():
        raise DataError(f"{name}{which(faulty)}: {values[faulty].flat[0]:.15g} {words}")


def _stream_numbers(stream: ArrayLike, count: int | None) -> tuple[Ints, int]:
    numbers = np.asarray(stream)
    if numbers.ndim != 1 or (numbers.size and numbers.dtype.kind not in "iu"):
        raise DataError("stream must be a sequence of integers; numpy.unique or pandas.factorize numbers labels")
    numbers = numbers.astype(np.int64, copy=False)
    # Read as unsigned, a negative number is huge, so one pass checks both ends.
    needed = int(numbers.view(np.uint64).max()) + 1 if numbers.size else 0
    if needed > np.iinfo(np.int64).max:
        raise DataError("a stream number must not be negative")
    if count is not None and needed > count:
        raise DataError(f"there is no stream {needed - 1} among these {count}; make room with expand({needed})")
    return numbers, needed if count is None else count


def _are_flags(values: NDArray[Any]) -> bool:
    return values.dtype == bool or (values.dtype.kind in "iu" and np.bitwise_or.reduce(values) in (0, 1))


def _pool_flags(zero_and_one: S, flags: NDArray[Any], numbers: Ints, count: int) -> S:
    """With only two possible values, one tally replaces the checks and sums over every observation."""
    tally = np.zeros(2 * count, dtype=np.int64)
    block = max(_FLAGS_AT_ONCE, 2 * count)
    for first in range(0, numbers.size, block):
        cells = numbers[first : first + block] * 2
        np.add(cells, flags[first : first + block], out=cells, casting="unsafe")
        tally += np.bincount(cells, minlength=2 * count)
    zeros, ones = (
        spread_over(zero_and_one[flag : flag + 1], (count,)).scaled(floats(tally[flag::2])) for flag in (0, 1)
    )
    return zeros.merge(ones)
