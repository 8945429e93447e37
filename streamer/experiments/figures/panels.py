"""Gauss–Legendre panels between knots, which give integrals and running integrals from the same nodes."""

import numpy as np
from numpy.polynomial import legendre

from streamer.arrays import Floats

_ORDER = 8
_NODES, _WEIGHTS = legendre.leggauss(_ORDER)


def _shares_below() -> Floats:
    """Entry [i, j] is how much of node i's mass lies below node j, by the polynomial through the nodes."""
    basis = np.linalg.inv(legendre.legvander(_NODES, _ORDER - 1))
    return np.asarray(legendre.legval(_NODES, legendre.legint(basis, lbnd=-1)) / _WEIGHTS[:, None])


_BELOW = _shares_below()
_ONES = np.ones(_ORDER)
_HALF_NODES, _HALF_WEIGHTS = (_NODES + 1) / 2, _WEIGHTS / 2


def panels(knots: Floats) -> tuple[Floats, Floats]:
    """The nodes and weights between knots, which lie along the last axis in any order."""
    knots = np.sort(knots)[..., None]
    starts = knots[..., :-1, :]
    widths = knots[..., 1:, :] - starts
    shape = (*knots.shape[:-2], -1)
    return (starts + widths * _HALF_NODES).reshape(shape), (widths * _HALF_WEIGHTS).reshape(shape)


def running_masses(mass: Floats) -> tuple[Floats, Floats]:
    """The integrals below and above each node, from each node's density times its weight.

    Each is summed from its own end, so that a small tail keeps its digits.
    """
    within = mass.reshape(-1, _ORDER) @ _BELOW
    totals = (mass.reshape(-1, _ORDER) @ _ONES).reshape(*mass.shape[:-1], -1)
    before, onward = totals.cumsum(axis=-1) - totals, totals[..., ::-1].cumsum(axis=-1)[..., ::-1]
    return (before.reshape(-1, 1) + within).reshape(mass.shape), (onward.reshape(-1, 1) - within).reshape(mass.shape)
