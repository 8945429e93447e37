"""The four things that can be shown about a treatment on one measure."""

from typing import NamedTuple

import numpy as np

from streamer.arrays import Bools, Floats, Ints
from streamer.experiments.settings import Measure, Settings
from streamer.experiments.verdicts.evidence import ANY_EFFECT, BEYOND_MARGIN, USUAL_LIFT, is_shown, is_shown_once
from streamer.experiments.verdicts.samples import Pair


class Claims(NamedTuple):
    better: Bools
    worse: Bools
    no_worse: Bools
    no_better: Bools
    """Not better by more than the margin. With `no_worse`, the treatment is within it on both sides."""


def evidence_bar(settings: Settings, arms: Ints) -> Floats:
    """The error is shared among the treatments, the two sides, and the planned look if there is one."""
    looks = 1 if settings.end is None else 2
    return np.asarray(2 * looks * np.maximum(arms - 1, 1) / (1 - settings.probability))


def claims(measure: Measure, pair: Pair, bar: Floats, is_open: Bools, is_last_look: Bools) -> Claims:
    """What each pair shows, where `is_open`. The other arguments broadcast to the pair's shape."""
    is_open = is_open & (pair.control.weight > 0) & (pair.treatment.weight > 0)
    bars, is_last = np.broadcast_to(bar, is_open.shape)[is_open], np.broadcast_to(is_last_look, is_open.shape)[is_open]
    pair, good = pair.at(is_open), 1 if measure.better == "higher" else -1
    usual = USUAL_LIFT if measure.likelihood.is_count else ANY_EFFECT

    def shown(shift: float, side: int, bars: Floats = bars, weights: Floats = usual) -> Bools:
        found, everywhere = is_shown(measure.likelihood, pair, shift, side, bars, weights), np.zeros_like(is_open)
        if is_last.any():
            found[is_last] |= is_shown_once(measure.likelihood, pair.at(is_last), shift, side, bars[is_last])
        everywhere[is_open] = found
        return everywhere

    better, never = shown(0.0, good), np.zeros_like(is_open)
    if measure.margin is None:
        return Claims(better, shown(0.0, -good), never, never)
    harm, worse = -good * measure.margin, shown(0.0, -good, bars, BEYOND_MARGIN)
    if worse.any():
        # Only one side can err at the margin, so that side has both shares of the error.
        worse &= shown(harm, -good, bars / 2, BEYOND_MARGIN)
    # Where lower is better, no gain can pass a margin of 100%.
    return Claims(better, worse, shown(harm, good), is_open if harm >= 1 else shown(-harm, -good))
