"""Learns a stream's dispersion: how many times the textbook's variance its sums have.

Neighbouring blocks of 1, 4, 16, 64 and 256 steps are compared, so that bursts and slow drift both show.
"""

import math

import numpy as np

from streamer.alerts.kernels.family import Band, Family, Fields, Step
from streamer.alerts.kernels.jit import Stream, compiled

SCALES = 5
THIS, LAST = range(2)
_MEMORY = (1024, 256, 64, 64, 64)
"""In comparisons, at each scale."""
_PRIOR_COMPARISONS = 4
_MOST_SURPRISE = 8.0
"""The cap on one comparison, in dispersions, so that an incident does not deafen the stream."""
_EXCESS_SHARE = 0.5 - 0.5 / math.pi
"""The share of a normal variable's variance that is left when it is cut off at its mean."""

FIELDS: Fields = [
    ("steps", np.int64),
    ("block_weight", np.float64, (SCALES, 2)),
    ("block_total", np.float64, (SCALES, 2)),
    ("scatter", np.float32, (SCALES,)),
    ("excess_scatter", np.float32, (SCALES,)),
    ("comparisons", np.int16, (SCALES,)),
]


@compiled
def block_length(scale: int) -> int:
    return 1 << 2 * scale


@compiled
def learn(family: Family, band: Band, stream: Stream, step: Step) -> None:
    family.learn(stream, step)
    stream["steps"] += 1
    weights, totals = stream["block_weight"], stream["block_total"]
    for scale in range(SCALES):
        weights[scale, THIS] += step.weight
        totals[scale, THIS] += step.total
        if stream["steps"] & (block_length(scale) - 1) == 0:
            _compare_blocks(family, band, stream, scale)
            weights[scale, LAST], totals[scale, LAST] = weights[scale, THIS], totals[scale, THIS]
            weights[scale, THIS], totals[scale, THIS] = 0.0, 0.0


@compiled
def _compare_blocks(family: Family, band: Band, stream: Stream, scale: int) -> None:
    weights, totals = stream["block_weight"], stream["block_total"]
    weight = weights[scale, THIS] + weights[scale, LAST]
    variance = family.pair_variance(stream, scale, weight, totals[scale, THIS] + totals[scale, LAST])
    if not (variance > 0 and weights[scale, LAST] > 0):
        return
    precision = weights[scale, THIS] / weight * weights[scale, LAST] / variance
    this, last = totals[scale, THIS] / weights[scale, THIS], totals[scale, LAST] / weights[scale, LAST]
    gap = this - last
    excess_gap = gap - (min(max(this, band.lower), band.upper) - min(max(last, band.lower), band.upper))
    most = 1.0
    for each in range(SCALES):
        most = max(most, 1.0 + stream["scatter"][each])
    most *= _MOST_SURPRISE
    count = min(stream["comparisons"][scale] + 1, _MEMORY[scale])
    stream["comparisons"][scale] = count
    share = 1 / (count + _PRIOR_COMPARISONS)
    stream["scatter"][scale] += share * (min(gap * gap * precision, most) - 1 - stream["scatter"][scale])
    excess = min(excess_gap * excess_gap * precision, most) / _EXCESS_SHARE
    stream["excess_scatter"][scale] += share * (excess - 1 - stream["excess_scatter"][scale])


@compiled
def dispersion(family: Family, stream: Stream) -> float:
    extra = max(float(stream["scatter"][0]), 0.0)
    for scale in range(1, SCALES):
        extra = max(extra, min(stream["scatter"][scale], stream["excess_scatter"][scale]) - 0.25)
    return family.inexperience(stream) + 2 * extra * (1 + 32 / (stream["steps"] + 1))


@compiled
def silence_until_lesson(stream: Stream, most: int) -> int:
    """How many silent steps, up to `most`, end with the first that can change the dispersion of a rate."""
    for scale in range(SCALES):
        if stream["block_total"][scale, THIS] + stream["block_total"][scale, LAST] > 0:
            return min(most, block_length(scale) - int(stream["steps"] & (block_length(scale) - 1)))
    return most


@compiled
def learn_silence(family: Family, band: Band, stream: Stream, steps: int) -> None:
    """Takes in no more steps than `silence_until_lesson` allows."""
    weights = stream["block_weight"]
    stream["steps"] += steps - 1
    for scale in range(SCALES):
        if weights[scale, THIS] + steps - 1 >= block_length(scale):
            weights[scale, LAST] = block_length(scale)
        weights[scale, THIS] = stream["steps"] & (block_length(scale) - 1)
    learn(family, band, stream, Step(1.0, 0.0, 0.0))
