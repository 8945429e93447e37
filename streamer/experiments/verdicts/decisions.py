"""From what is shown at each step to decisions and a verdict, which stand once made."""

import numpy as np

from streamer.arrays import Bools, Ints
from streamer.experiments.verdicts.claims import Claims

DECISIONS = ("undecided", "no_worse", "better", "worse")
UNDECIDED, NO_WORSE, BETTER, WORSE = range(4)
VERDICTS = ("undecided", "winner", "equivalent", "invalid")
WINNER, EQUIVALENT, INVALID = range(1, 4)


def decide(before: Ints, shown: Claims) -> Ints:
    """Each treatment's decision after each step, from its decision before them."""
    steps = len(shown.better)
    better, worse, no_worse = (
        np.where(before == decision, -1, np.where(claim.any(axis=0), claim.argmax(axis=0), steps))
        for decision, claim in ((BETTER, shown.better), (WORSE, shown.worse), (NO_WORSE, shown.no_worse))
    )
    step = np.arange(steps)[:, None]
    hopeful = np.where(step >= better, BETTER, np.where(step >= no_worse, NO_WORSE, UNDECIDED))
    return np.where((worse < np.minimum(better, no_worse)) & (step >= worse), WORSE, hopeful)


def contenders(decisions: Ints) -> Bools:
    """The treatments that are better with no guardrail against them. The first axis is the measure, goal first."""
    return np.asarray((decisions[0] == BETTER) & ~_is_blocked(decisions))


def verdicts(decisions: Ints, no_better: Bools, takes_part: Bools) -> Ints:
    """The verdict that each step would give by itself. `decisions` is indexed [measure, step, treatment]."""
    is_worse, is_blocked = (decisions[0] == WORSE) | ~takes_part, _is_blocked(decisions)
    is_within = (decisions[0] == NO_WORSE) & no_better & ~is_blocked
    has_winner = contenders(decisions).any(axis=-1) | (is_worse.all(axis=-1) & takes_part.any(axis=-1))
    is_equivalent = (is_worse | is_blocked | is_within).all(axis=-1) & is_within.any(axis=-1)
    return np.where(has_winner, WINNER, np.where(is_equivalent, EQUIVALENT, UNDECIDED))


def _is_blocked(decisions: Ints) -> Bools:
    return np.asarray((decisions[1:] == WORSE).any(axis=0))
