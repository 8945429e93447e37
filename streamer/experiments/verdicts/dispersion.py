"""How much noisier the gap between two arms is than the model says.

The gap is compared from one epoch to the next. So a real effect does not look like noise, and neither does a swing
in the base rate, which moves both arms.
"""

from typing import NamedTuple

import numpy as np

from streamer.arrays import Bools, Floats
from streamer.experiments.verdicts.epochs import running
from streamer.experiments.verdicts.samples import ratio

NOISE_ROWS = 6
_CAUTION = 12.0
"""The estimate is doubled while it rests on this many comparisons."""
_CLEAR_EXCESS = 3.0
"""In standard errors of the estimate."""


class Gaps(NamedTuple):
    """Indexed [epoch, treatment]."""

    weight: Floats
    """0 where either arm is absent."""
    gap: Floats
    variance: Floats
    """The gap's, by the model."""


def tally_noise(carried: Floats, gaps: Gaps) -> tuple[Floats, Floats]:
    """The running sums of the noise seen, the noise expected and the comparisons made; and what to carry on."""
    history = np.concatenate([carried[3:, None], np.stack(gaps)], axis=1)
    rows = np.arange(history.shape[1])[:, None]
    latest = np.take_along_axis(history, np.maximum.accumulate(np.where(history[0] > 0, rows, 0))[None], axis=1)
    before = Gaps(*latest[:, :-1])
    weight = ratio(gaps.weight * before.weight, gaps.weight + before.weight)
    seen, expected = weight * (gaps.gap - before.gap) ** 2, weight * (gaps.variance + before.variance)
    sums = running(carried[:3], np.stack([seen, expected, expected > 0]))
    return sums, np.concatenate([sums[:, -1], latest[:, -1]])


def estimated(sums: Floats, is_trusted: Bools) -> Floats:
    """A trusted model stands until the data clearly contradict it. Any other has to earn a dispersion near 1."""
    seen, expected, comparisons = sums
    excess = np.maximum(ratio(seen, expected), 1.0)
    # Neighbouring comparisons share an epoch, so each has a variance of 3 and not 2.
    is_contradicted = (excess - 1) * np.sqrt(comparisons / 3) > _CLEAR_EXCESS
    return np.where(is_trusted & ~is_contradicted, 1.0, excess * (1 + _CAUTION / (comparisons + 0.5)))
