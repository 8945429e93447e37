"""Steps through Kafka's record batches, in which each length says where the next one stands."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Bools, Ints
from streamer.jit import compiled, kernel

Bytes: TypeAlias = NDArray[np.uint8]

MALFORMED = -1
_LENGTH_START, _LENGTH_END = 8, 12
_LONGEST_NUMBER = 10


class Bodies(NamedTuple):
    """Batches' records, uncompressed and end to end in `data`."""

    data: Bytes
    ends: Ints
    base_offsets: Ints
    base_times: Ints
    has_time_deltas: Bools


class Found(NamedTuple):
    bounds: NDArray[np.int32]
    offsets: Ints
    times: Ints
    has_value: Bools


@kernel
def find_batches(data: Bytes, bounds: Ints) -> int:
    """Returns the number of whole batches. A fetch may end in the middle of one."""
    count = start = bounds[0] = 0
    while start + _LENGTH_END <= len(data) and count + 1 < len(bounds):
        length = 0
        for place in range(start + _LENGTH_START, start + _LENGTH_END):
            length = length << 8 | int(data[place])
        start += _LENGTH_END + length
        if start > len(data):
            break
        count += 1
        bounds[count] = start
    return count


@kernel
def gather_values(bodies: Bodies, first_offset: int, found: Found) -> int:
    """Moves the values to the front of the data, end to end. Returns the number of records from `first_offset` on."""
    data = bodies.data
    count = place = size = 0
    for batch in range(len(bodies.ends)):
        while place < bodies.ends[batch]:
            length, place = _number(data, place)
            if not 0 < length <= bodies.ends[batch] - place or count == len(found.offsets):
                return MALFORMED
            end = place + length
            time_delta, place = _number(data, place + 1)
            offset_delta, place = _number(data, place)
            key_length, place = _number(data, place)
            value_length, place = _number(data, place + min(max(key_length, 0), length))
            if place > end or value_length > end - place:
                return MALFORMED
            if bodies.base_offsets[batch] + offset_delta >= first_offset:
                found.offsets[count] = bodies.base_offsets[batch] + offset_delta
                found.times[count] = bodies.base_times[batch] + time_delta * bodies.has_time_deltas[batch]
                found.has_value[count] = value_length >= 0
                _move(data[place:], data[size:], value_length)
                size += max(value_length, 0)
                count += 1
                found.bounds[count] = size
            place = end
    return count


@compiled
def _number(data: Bytes, start: int) -> tuple[int, int]:
    """A zigzag varint, and the place after it, which is beyond the data if it does not end."""
    bits = 0
    for place in range(start, min(start + _LONGEST_NUMBER, len(data))):
        bits |= (int(data[place]) & 0x7F) << 7 * (place - start)
        if data[place] < 0x80:
            return (bits >> 1) ^ -(bits & 1), place + 1
    return 0, len(data) + 1


@compiled
def _move(source: Bytes, target: Bytes, length: int) -> None:
    for place in range(length):
        target[place] = source[place]
