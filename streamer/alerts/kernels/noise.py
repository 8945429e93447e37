"""Learns a stream's surplus: how far the variance of its sums exceeds the textbook's, in multiples of the latter.

Neighbouring blocks of 1, 4, 16, 64 and 256 steps are compared, so that bursts and slow drift both show. Each scale
keeps the mean surplus of all gaps, and that of the part of the gaps that lies near a breach. The smaller counts, so
that a daily cycle far from the limit does not deafen the alert.
"""

import math
from typing import NamedTuple

import numpy as np

from streamer.alerts.kernels.family import Family, Fields, Step, Stream
from streamer.jit import compiled

SCALES = 5
THIS, LAST = range(2)
_MEMORY = (1024, 256, 64, 64, 64)
"""In comparisons, at each scale."""
_PRIOR_COMPARISONS = 4
_ORDINARY_SURPRISE, _MOST_SURPRISE = 3.0, 8.0
"""In multiples of the usual squared gap."""
_NEAR_SHARE = 0.5 - 0.5 / math.pi
"""The share of a normal variable's variance that is left when it is cut off at its mean."""

FIELDS: Fields = [
    ("steps", np.int64),
    ("block_weight", np.float64, (SCALES, 2)),
    ("block_total", np.float64, (SCALES, 2)),
    ("surplus", np.float32, (SCALES,)),
    ("near_surplus", np.float32, (SCALES,)),
    ("comparisons", np.int16, (SCALES,)),
]


class Scope(NamedTuple):
    """The variation that matters."""

    lower: float
    upper: float
    """Levels between these two are far from a breach. A side without a limit is infinite."""
    scales: int = SCALES


@compiled
def block_length(scale: int) -> int:
    return 1 << 2 * scale


@compiled
def surplus(scope: Scope, stream: Stream) -> float:
    """The greatest at any scale, less what chance alone would give."""
    most = 0.0
    for scale in range(scope.scales):
        measured = min(stream["surplus"][scale], stream["near_surplus"][scale] if scale else math.inf)
        if measured > most:
            most = max(most, measured - 2 / math.sqrt(stream["comparisons"][scale] + 16.0))
    return most


@compiled
def learn(family: Family, scope: Scope, stream: Stream, step: Step) -> None:
    family.learn(stream, step)
    stream["steps"] += 1
    weights, totals = stream["block_weight"], stream["block_total"]
    for scale in range(scope.scales):
        weights[scale, THIS] += step.weight
        totals[scale, THIS] += step.total
        if stream["steps"] & (block_length(scale) - 1) == 0:
            _compare_blocks(family, scope, stream, scale)
            weights[scale, LAST], totals[scale, LAST] = weights[scale, THIS], totals[scale, THIS]
            weights[scale, THIS], totals[scale, THIS] = 0.0, 0.0


@compiled
def _compare_blocks(family: Family, scope: Scope, stream: Stream, scale: int) -> None:
    weights, totals = stream["block_weight"], stream["block_total"]
    weight = weights[scale, THIS] + weights[scale, LAST]
    variance = family.pair_variance(stream, scale, weight, totals[scale, THIS] + totals[scale, LAST])
    if not (variance > 0 and weights[scale, LAST] > 0):
        return
    gap_variance = variance * (1 / weights[scale, THIS] + 1 / weights[scale, LAST])
    this, last = totals[scale, THIS] / weights[scale, THIS], totals[scale, LAST] / weights[scale, LAST]
    gap, near_gap = this - last, _nearness(scope, this) - _nearness(scope, last)
    is_retreat = gap * (this + last - scope.lower - scope.upper) < 0
    usual = 1 + surplus(scope, stream)
    stream["comparisons"][scale] = min(stream["comparisons"][scale] + 1, _MEMORY[scale])
    share = 1 / (stream["comparisons"][scale] + _PRIOR_COMPARISONS)
    lesson = _lesson(gap * gap / gap_variance, usual, is_retreat)
    near_lesson = _lesson(near_gap * near_gap / gap_variance, usual, is_retreat) / _NEAR_SHARE
    stream["surplus"][scale] += share * (lesson - 1 - stream["surplus"][scale])
    stream["near_surplus"][scale] += share * (near_lesson - 1 - stream["near_surplus"][scale])


@compiled
def _nearness(scope: Scope, level: float) -> float:
    return level - min(max(level, scope.lower), scope.upper)


@compiled
def _lesson(surprise: float, usual: float, is_retreat: bool) -> float:
    """A burst goes both ways and the start of an incident only one, so a large gap counts, twice, on the way back."""
    ordinary = min(_ORDINARY_SURPRISE * usual, surprise)
    return 2 * min(_MOST_SURPRISE * usual, surprise) - ordinary if is_retreat else ordinary


@compiled
def silence_until_lesson(scope: Scope, stream: Stream, most: int) -> int:
    """How many silent steps, up to `most`, end with the first that can change the surplus of a rate."""
    for scale in range(scope.scales):
        if stream["block_total"][scale, THIS] + stream["block_total"][scale, LAST] > 0:
            return min(most, block_length(scale) - int(stream["steps"] & (block_length(scale) - 1)))
    return most


@compiled
def learn_silence(family: Family, scope: Scope, stream: Stream, steps: int) -> None:
    """Takes in no more steps than `silence_until_lesson` allows, so all but the last only move empty blocks on."""
    weights = stream["block_weight"]
    stream["steps"] += steps - 1
    for scale in range(scope.scales):
        if weights[scale, THIS] + steps - 1 >= block_length(scale):
            weights[scale, LAST] = block_length(scale)
        weights[scale, THIS] = stream["steps"] & (block_length(scale) - 1)
    learn(family, scope, stream, Step(1.0, 0.0, 0.0))
