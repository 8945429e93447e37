"""The life of a threshold alert, for whole runs of signals at once.

    signal      from inactive or pending              from firing
    clear       inactive                              inactive: it resolves
    between     inactive                              firing
    breached    pending; firing once held for `for`   firing

A signal stands until the next one, so a pending alert can fire in a step without events.
"""

from typing import NamedTuple

import numpy as np

from streamer.alerts.rule import FIRING, Records
from streamer.arrays import Bools, Ints, firsts, lasts

BETWEEN, CLEAR, BREACHED = range(3)

FIELDS = [("since", np.int64), ("firing", np.bool_), ("signal", np.int8)]


class Signals(NamedTuple):
    """In order of slot and step."""

    slot: Ints
    step: Ints
    signal: Ints


class Changes(NamedTuple):
    slot: Ints
    step: Ints
    fires: Bools
    since: Ints
    """The step at which the signal behind the transition began."""


def phases(state: Records) -> Ints:
    """Places in PHASE_NAMES."""
    return np.where(state["firing"], FIRING, is_pending(state)).astype(np.int64)


def is_pending(state: Records) -> Bools:
    return np.asarray((state["signal"] == BREACHED) & ~state["firing"])


def advance(state: Records, signals: Signals, start: int, end: int, hold_steps: int) -> Changes:
    """Takes `state` through the steps from `start` up to `end`."""
    slot, since, signal = _runs(state, signals)
    is_last = lasts(slot)
    run_end = np.where(is_last, end, np.roll(since, -1))
    state["signal"][slot[is_last]] = signal[is_last]
    state["since"][slot[is_last]] = since[is_last]

    step = np.maximum(np.where(signal == BREACHED, since + hold_steps, since), start)
    acts = (signal != BETWEEN) & (step < run_end)
    slot, step, since, fires = slot[acts], step[acts], since[acts], signal[acts] == BREACHED
    was_firing = np.where(firsts(slot), state["firing"][slot], np.roll(fires, 1))
    is_last = lasts(slot)
    state["firing"][slot[is_last]] = fires[is_last]
    changes = fires != was_firing
    return Changes(slot[changes], step[changes], fires[changes], since[changes])


def _runs(state: Records, signals: Signals) -> Signals:
    """The steps at which a stream's signal changes, after the signal that it carried in."""
    is_carried = is_pending(state)
    is_carried[signals.slot] = True
    carried = np.flatnonzero(is_carried)
    places = np.searchsorted(signals.slot, carried)
    slot = np.insert(signals.slot, places, carried)
    step = np.insert(signals.step, places, state["since"][carried])
    signal = np.insert(signals.signal, places, state["signal"][carried])
    begins = firsts(slot) | firsts(signal)
    return Signals(slot[begins], step[begins], signal[begins])
