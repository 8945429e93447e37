"""All that is stored about one test."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from streamer.arrays import Bools, Ints
from streamer.experiments.settings import MOST_ARMS, Settings
from streamer.experiments.verdicts.decisions import UNDECIDED
from streamer.experiments.verdicts.ledger import Ledger
from streamer.experiments.verdicts.traffic import Traffic


class TooManyArmsError(ValueError):
    """The arm field has more values than a test can have arms."""


@dataclass
class State:
    """The fields' names, and those of the ledgers and the traffic, are part of the stored format."""

    arms: list[str]
    """The control, then the others by name: the last axis of every array."""
    traffic: Traffic
    ledgers: list[Ledger]
    decisions: Ints
    """Indexed [measure, arm]."""
    no_better: Bools
    verdict: int = UNDECIDED
    winner: str | None = None
    first_step: int | None = None
    """The first step that had a subject."""
    open_step: int | None = None
    unknown_arms: dict[str, int] = field(default_factory=dict)
    outside_window: int = 0

    @classmethod
    def empty(cls, settings: Settings) -> Self:
        arms = [settings.control, *sorted(settings.planned_arms - {settings.control})]
        ledgers = [Ledger.empty(len(arms)) for _ in settings.measures]
        decisions = np.zeros((len(ledgers), len(arms)), np.int64)
        return cls(arms, Traffic.empty(len(arms)), ledgers, decisions, np.zeros(len(arms), bool))

    def first_decisive_step(self, settings: Settings) -> int:
        """The step that completes `min_steps`, or the planned look if that is sooner."""
        start = (self.first_step or 0) if settings.start is None else settings.start
        step = start + settings.min_steps - 1
        return step if settings.end is None else min(step, settings.end - 1)

    def check_room(self, names: Iterable[str]) -> None:
        count = len({*self.arms, *self.unknown_arms, *names})
        if count > MOST_ARMS:
            raise TooManyArmsError(
                f"the arm field has {count:,} values, and a test can have {MOST_ARMS} arms at most; "
                "check that it holds the variant's name and not an id"
            )

    def admit(self, names: Iterable[str]) -> None:
        new = sorted(set(names) - set(self.arms))
        if not new:
            return
        places = [1 + sum(arm < name for arm in self.arms[1:]) for name in new]
        for part in (self, self.traffic, *self.ledgers):
            for name, values in vars(part).items():
                if isinstance(values, np.ndarray):
                    setattr(part, name, np.insert(values, places, 0, axis=-1))
        self.arms = [self.arms[0], *sorted(self.arms[1:] + new)]

    def leave_out(self, unknown_arms: Mapping[str, int], outside_window: int) -> None:
        self.outside_window += int(outside_window)
        for name, subjects in unknown_arms.items():
            self.unknown_arms[name] = self.unknown_arms.get(name, 0) + subjects

    def save(self) -> dict[str, Any]:
        """Dictionaries, lists, text and numbers, which JSON and MessagePack both hold exactly."""
        parts = {"traffic": _listed(self.traffic), "ledgers": [_listed(ledger) for ledger in self.ledgers]}
        return _listed(self) | parts

    @classmethod
    def restore(cls, saved: Mapping[str, Any]) -> Self:
        parts: dict[str, Any] = {
            "traffic": Traffic(**_arrays(saved["traffic"])),
            "ledgers": [Ledger(**_arrays(ledger)) for ledger in saved["ledgers"]],
            "decisions": np.array(saved["decisions"], np.int64),
            "no_better": np.array(saved["no_better"], bool),
        }
        return cls(**{key: copy.copy(value) for key, value in saved.items()} | parts)


def _listed(part: object) -> dict[str, Any]:
    return {
        name: value.tolist() if isinstance(value, np.ndarray) else copy.copy(value)
        for name, value in vars(part).items()
    }


def _arrays(saved: Mapping[str, Any]) -> dict[str, Any]:
    return {name: np.array(values, np.float64) for name, values in saved.items()}
