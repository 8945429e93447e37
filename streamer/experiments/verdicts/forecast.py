"""How much more data a decision would take, if the arms went on as they are."""

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.experiments.settings import Measure
from streamer.experiments.verdicts.claims import claims
from streamer.experiments.verdicts.decisions import NO_WORSE, UNDECIDED
from streamer.experiments.verdicts.samples import Pair

_GROWTHS = np.concatenate([[0.0], np.geomspace(0.01, 10_000, 145)])
"""Steps of 10%, which is finer than such a forecast deserves."""


def growth_needed(measure: Measure, pair: Pair, bar: Floats, decisions: Ints) -> Floats:
    """For each treatment, as a multiple of the data so far. It is infinite where no further decision is in sight."""
    is_open = (decisions <= NO_WORSE) & (
        np.minimum(pair.control.weight, pair.treatment.weight) >= measure.likelihood.fewest
    )
    shown = claims(measure, pair.grown(1 + _GROWTHS[:, None]), bar, is_open, np.zeros(1, bool))
    settles = shown.better | np.where(decisions == UNDECIDED, shown.worse | shown.no_worse, shown.no_better)
    return np.where(settles.any(axis=0), _GROWTHS[settles.argmax(axis=0)], np.inf)
