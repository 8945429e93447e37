"""Finds an experiment: a field that names arms, and what the arms might be compared by."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from streamer.draft.names import is_identifier, is_private, rank, suggests, vocabulary, words
from streamer.draft.roles import is_publishable
from streamer.draft.survey import MOST, Profile

_SURE_ARMS = vocabulary("variation variant arm treatment")
_ARMS = (*_SURE_ARMS, *vocabulary("track group bucket cohort version"))
_CONTROLS = vocabulary("control ctrl baseline stable old original default off a 0 false")
_UNITS = vocabulary("userid user customer visitor player account anonymous device session")
_GOALS = re.compile("order|purchase|conver|complet|paid|sign|subscri", re.I)
_MAX_ARMS = 8


@dataclass(frozen=True)
class Goal:
    """An outcome that is an event of its own."""

    kind: Profile
    name: str


@dataclass(frozen=True)
class Trial:
    arm: Profile
    control: str
    unit: Profile | None
    """Only where subjects come back."""
    goal: Goal | None
    test: Profile | None
    """The field that tells several tests apart."""


def find_trial(profiles: list[Profile]) -> Trial | None:
    arm = min(
        filter(_is_arm, profiles), key=lambda each: (rank(each.field, _ARMS), is_identifier(each.field)), default=None
    )
    if not arm:
        return None
    control = min(arm.counts, key=lambda name: ((*_CONTROLS, name.lower()).index(name.lower()), name))
    tests = (each for each in profiles if each is not arm and suggests(each.field, ("experiment", "rollout")))
    test = next((each for each in tests if len(each.counts) > 1 and is_publishable(each)), None)
    unit = _unit(profiles, arm)
    return Trial(arm, control, unit, _goal(profiles, arm) if unit else None, test)


def _is_arm(profile: Profile) -> bool:
    if not suggests(profile.field, _ARMS) or not 2 <= len(profile.counts) <= _MAX_ARMS:
        return False
    if not is_publishable(profile) or not all(map(_can_be_copied, profile.counts)):
        return False
    if suggests(profile.field, _SURE_ARMS) or profile.share_of(_CONTROLS):
        return True
    # Arms that chance assigns are even, and mixed. A version that follows another is not.
    arms = np.array(list(profile.texts.values()))
    is_even = min(profile.counts.values()) > 0.8 * max(profile.counts.values())
    return len(arms) >= 100 and is_even and bool(np.mean(arms[1:] != arms[:-1]) > 0.4) and len(profile.counts) == 2


def _unit(profiles: list[Profile], arm: Profile) -> Profile | None:
    def is_unit(each: Profile) -> bool:
        last_word = "".join(words(each.field.path[-1])[-1:])
        is_named = suggests(each.field, _UNITS) and (last_word in _UNITS or is_identifier(each.field))
        is_with_arm = len(each.texts.keys() & arm.texts.keys()) >= MOST * len(arm.texts)
        return is_named and is_with_arm and len(each.counts) < len(each.texts)

    return min(filter(is_unit, profiles), key=lambda each: rank(each.field, _UNITS) or 0, default=None)


def _goal(profiles: list[Profile], arm: Profile) -> Goal | None:
    for kind in profiles:
        if suggests(kind.field, ("event", "action", "type")) and not is_private(kind.field) and is_publishable(kind):
            assigning = {kind.texts.get(event) for event in arm.texts}
            others = Counter({name: count for name, count in kind.counts.items() if name not in assigning})
            if names := list(filter(_can_be_copied, others)):
                return Goal(kind, min(names, key=lambda name: (not _GOALS.search(name), others[name], name)))
    return None


def _can_be_copied(value: str) -> bool:
    return bool(re.fullmatch(r"\w[\w .:/-]{0,39}", value))
