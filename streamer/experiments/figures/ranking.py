"""Which arm is best, and what choosing another would cost."""

from typing import NamedTuple

import numpy as np

from streamer.arrays import Floats
from streamer.experiments.figures.curves import Curve, value_per_unit
from streamer.experiments.figures.panels import panels, running_masses

_BELOW_ONE = 1 - 2.0**-53


class Ranking(NamedTuple):
    probability_best: Floats
    probability_beats_control: Floats
    expected_loss: Floats


def rank(curve: Curve, means: Floats, sign: int) -> Ranking:
    """Everything is indexed [test, arm], with the control first. `sign` is 1 where higher is better, else −1."""
    curve = curve.recentred()
    y, weights = panels(curve.knots().reshape(len(means), 1, -1))
    mass = curve.height(y) * weights
    mass /= mass.sum(axis=-1, keepdims=True)
    behind, ahead = running_masses(mass)[::sign]
    any_other_ahead = _any_other(ahead)
    # Losses differ by the means, so only the leader's is integrated: it has nothing in the gaps between arms.
    regret = np.vecdot(behind * any_other_ahead, weights * value_per_unit(curve.axis, y))
    merit = sign * means
    leader = np.arange(len(means)), merit.argmax(axis=1)
    loss = np.maximum(regret[leader], 0.0)[:, None] + (merit[leader][:, None] - merit)
    best, beats = np.vecdot(mass, 1 - any_other_ahead), np.vecdot(mass, behind[:, :1])
    return Ranking(_probability(best), _probability(beats), loss)


def _any_other(chances: Floats) -> Floats:
    """For each arm, the chance of at least one of the other arms' events."""
    if chances.shape[1] == 2:
        return chances[:, ::-1]
    log_misses = np.log1p(-np.minimum(chances, _BELOW_ONE))
    return np.asarray(-np.expm1(log_misses.sum(axis=1, keepdims=True) - log_misses))


def _probability(values: Floats) -> Floats:
    return np.minimum(np.maximum(values, 0.0), 1.0)
