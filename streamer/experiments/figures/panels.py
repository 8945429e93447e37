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
_ABOVE = 1 - _BELOW
_HALF_NODES, _HALF_WEIGHTS = (_NODES + 1) / 2, _WEIGHTS / 2


def panels(knots: Floats) -> tuple[Floats, Floats]:
    """The nodes and weights between knots, which lie along the last axis in any order."""
    knots = np.sort(knots)[..., None]
    starts = knots[..., :-1, :]
    widths = knots[..., 1:, :] - starts
    shape = (*knots.shape[:-2], -1)
    return (starts + widths * _HALF_NODES).reshape(shape), (widths * _HALF_WEIGHTS).reshape(shape)


def mass_below(mass: Floats) -> Floats:
    """The running integral at each node, from each node's density times its weight."""
    by_panel = mass.reshape(*mass.shape[:-1], -1, _ORDER)
    below = by_panel @ _BELOW
    below[..., 1:, :] += mass.cumsum(axis=-1)[..., _ORDER - 1 : -1 : _ORDER, None]
    return below.reshape(mass.shape)


def mass_above(mass: Floats) -> Floats:
    """Summed from the far end, so that a small upper tail keeps its digits."""
    by_panel = mass.reshape(*mass.shape[:-1], -1, _ORDER)
    above = by_panel @ _ABOVE
    above[..., -2::-1, :] += mass[..., ::-1].cumsum(axis=-1)[..., _ORDER - 1 : -1 : _ORDER, None]
    return above.reshape(mass.shape)
