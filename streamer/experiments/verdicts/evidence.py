"""Bayes factors against a boundary, mixed over realistic effects.

At the boundary such a factor reaches H, at any time at all, with a chance of at most 1/H (Ville's inequality).
"""

import numpy as np
from scipy.special import ndtri

from streamer.arrays import Bools, Floats
from streamer.experiments.verdicts.likelihoods import Likelihood
from streamer.experiments.verdicts.samples import Pair
from streamer.inference.conjugate_model import quietly
from streamer.inference.numerics.elementwise import log_sum

EFFECTS = 4 * np.exp2(-np.arange(28) / 2)
"""Roughly logarithms of ratios, from 55 times down to 0.03%."""


def bell(centre: float, width: float) -> Floats:
    """Weights that are normal in the effect's logarithm."""
    weights = np.exp(-((np.log(EFFECTS / centre) / width) ** 2) / 2)
    return np.asarray(weights / weights.sum())


def _plateau(first: float, last: float, on_largest: float) -> Floats:
    weights = np.minimum(1.0, np.minimum((EFFECTS / first) ** 1.5, (last / EFFECTS) ** 3))
    return np.asarray((1 - on_largest) * weights / weights.sum() + on_largest * (EFFECTS.max() == EFFECTS))


ANY_EFFECT = bell(0.2, 1.75)
"""For measurements, whose effects may be any fraction of a standard deviation."""
USUAL_LIFT = _plateau(0.08, 0.4, on_largest=0.045)
"""For counts: mostly the lifts that tests are run for, and enough on a breakage to see it in ten events."""
BEYOND_MARGIN = bell(0.5, 1.0)
"""A release that breaks its margin mostly breaks it by far."""


@quietly
def log_evidence(likelihood: Likelihood, pair: Pair, shift: float, side: int, weights: Floats) -> Floats:
    """For a row of pairs in which both arms have data."""
    ratios = likelihood.log_ratios(pair, shift, side * EFFECTS[:, None]) / pair.dispersion
    # Contiguous rows are summed in one order however many there are, so blocks cannot change the last digit.
    return log_sum(np.ascontiguousarray(ratios.T) + np.log(weights))


def is_shown(likelihood: Likelihood, pair: Pair, shift: float, side: int, bar: Floats, weights: Floats) -> Bools:
    """For a row of pairs, whether the evidence reaches `bar`."""
    log_bar = np.log(bar)
    # A mixture cannot beat its best effect, which spares nearly every step of a quiet test the work.
    shown = likelihood.peak(pair, shift, side) / pair.dispersion >= log_bar
    if shown.any():
        shown[shown] = log_evidence(likelihood, pair.at(shown), shift, side, weights) >= log_bar[shown]
    return shown


def is_shown_once(likelihood: Likelihood, pair: Pair, shift: float, side: int, bar: Floats) -> Bools:
    """The test for a single planned look, which errs with a chance of 1/`bar`."""
    return np.asarray(likelihood.score(pair, shift, side) > np.maximum(-ndtri(1 / bar), 0.0))
