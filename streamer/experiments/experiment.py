"""Takes one test through closed steps."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from streamer.arrays import Bools, Floats, Ints
from streamer.experiments.block import Block, Table
from streamer.experiments.report import measure_figures, measure_statistics, record
from streamer.experiments.settings import Settings
from streamer.experiments.state import State
from streamer.experiments.verdicts.claims import claims, evidence_bar
from streamer.experiments.verdicts.decisions import (
    BETTER,
    DECISIONS,
    INVALID,
    UNDECIDED,
    VERDICTS,
    WINNER,
    WORSE,
    contenders,
    decide,
    verdicts,
)
from streamer.experiments.verdicts.traffic import is_mismatched
from streamer.inference.conjugate_model import quietly
from streamer.inference.statistics import Statistics

_CELLS_AT_ONCE = 16_384
"""Steps times arms. This bounds the memory in use."""


class Change(NamedTuple):
    step: int
    """It is decided at the end of this step."""
    arm: str | None
    """None for a change of verdict."""
    guardrail: str | None
    """None for the goal, and for the verdict."""
    before: str
    after: str
    state: State
    """The test as that step left it, for `Experiment.record`."""


class Experiment:
    """One test, for one label set. Neither the grouping of steps into blocks nor a restore changes any result."""

    def __init__(self, settings: Settings, saved: Mapping[str, Any] | None = None) -> None:
        self.settings = settings
        self._state = State.empty(settings) if saved is None else State.restore(saved)
        if self._state.arms[0] != settings.control or len(self._state.ledgers) != len(settings.measures):
            raise ValueError("the saved test has another control or other guardrails, so it must start afresh")
        self._state.admit(settings.planned_arms)

    def reopen(self) -> None:
        """Withdraws every decision and keeps the data, for when the settings have changed."""
        state = self._state
        state.decisions[:], state.no_better[:], state.verdict, state.winner = UNDECIDED, False, UNDECIDED, None

    def save(self) -> dict[str, Any]:
        return self._state.save()

    def record(self, at: Change | None = None) -> dict[str, Any]:
        """The fields of an experiment record from `verdict` on: now, or at the step of a change."""
        return record(self.settings, self._state if at is None else at.state)

    @quietly
    def goal_statistics(self) -> dict[str, Statistics]:
        """A copy for each arm, as the figures take them."""
        statistics = measure_statistics(self.settings, self._state, 0)
        return {arm: statistics[np.array([place])] for place, arm in enumerate(self._state.arms)}

    @property
    def due_step(self) -> int | None:
        """The next step whose close can decide something even if it has no subjects."""
        return min(self._appointments(), default=None)

    @quietly
    def advance(self, block: Block, until: int) -> list[Change]:
        """Closes the steps before `until`, and returns their changes in order. An error leaves the test as it was."""
        state, start = self._state, self._state.open_step
        if (start is not None and block.step.min(initial=until) < start) or (block.step >= until).any():
            raise ValueError(f"a block must hold only steps that are still open and come before step {until}")
        inside, is_known = _screen(self.settings, block)
        counts = inside & is_known
        state.check_room(block.subjects_by_arm(inside))
        state.admit(block.subjects_by_arm(counts))
        if state.first_step is None and counts.any():
            state.first_step = int(block.step[counts].min())
        due = [step for step in self._appointments() if step < until]
        table = block.table(counts, state.arms, list(self.settings.guardrails), due)
        size = _CELLS_AT_ONCE // len(state.arms)
        parts = (table.part(slice(first, first + size)) for first in range(0, len(table.steps), size))
        changes = [change for part in parts for change in self._judge(part)]
        for step, then in ({change.step: change.state for change in changes} | {until: state}).items():
            so_far = block.step <= step
            then.leave_out(block.subjects_by_arm(so_far & inside & ~is_known), block.subjects[so_far & ~inside].sum())
        state.open_step = until
        return changes

    def _appointments(self) -> list[int]:
        state, end = self._state, self.settings.end
        if state.first_step is None:
            return []
        steps = [state.first_decisive_step(self.settings), *([] if end is None else [end - 1])]
        return [step for step in steps if step >= max(state.first_step, state.open_step or state.first_step)]

    def _judge(self, table: Table) -> list[Change]:
        """Finds the steps that change something in one pass, and goes over them again only to keep their states."""
        state = self._state
        before = copy.deepcopy(state)
        decisions, verdict = _follow(self.settings, state, table)
        is_change = np.diff(decisions, axis=1, prepend=before.decisions[:, None, 1:]).any(axis=(0, 2))
        changes, done = [], 0
        for row in np.flatnonzero(is_change | (np.diff(verdict, prepend=before.verdict) != 0)).tolist():
            after = copy.deepcopy(before)
            _follow(self.settings, after, table.part(slice(done, row + 1)))
            after.open_step = int(table.steps[row]) + 1
            if after.verdict != before.verdict:
                state.winner = after.winner = _winner(self.settings, after)
            changes += _changes(self.settings, before, after, int(table.steps[row]))
            before, done = after, row + 1
        return changes


def _screen(settings: Settings, block: Block) -> tuple[Bools, Bools]:
    """Which rows have subjects between the start and the end, and which are of an arm that the test may have."""
    inside = block.subjects > 0
    if settings.start is not None:
        inside &= block.step >= settings.start
    if settings.end is not None:
        inside &= block.step < settings.end
    is_known = np.array([settings.split is None or name in settings.split for name in block.arm_names], bool)
    return inside, is_known[block.arm]


def _follow(settings: Settings, state: State, table: Table) -> tuple[Ints, Ints]:
    """Moves the state on. Returns the decisions, indexed [measure, step, treatment], and each step's verdict."""
    subjects, epochs = state.traffic.advance(table.subjects)
    is_invalid = _invalidity(settings, state, subjects)
    takes_part = (subjects[:, 1:] > 0) | np.array([arm in settings.planned_arms for arm in state.arms[1:]], bool)
    bar = evidence_bar(settings, 1 + takes_part.sum(axis=1, keepdims=True))
    may_decide = (~is_invalid & (table.steps >= state.first_decisive_step(settings)))[:, None]
    is_last_look = (table.steps + 1 == settings.end)[:, None] if settings.end is not None else np.zeros((1, 1), bool)
    shown = []
    for measure, ledger, news, held in zip(
        settings.measures, state.ledgers, table.measures, state.decisions, strict=True
    ):
        pair = ledger.advance(measure, news, epochs, subjects, settings.is_timed)
        is_open = may_decide & (held[1:] != BETTER) & (held[1:] != WORSE)
        shown.append(claims(measure, pair, bar, is_open, is_last_look))
    decisions = np.stack([decide(held[1:], each) for held, each in zip(state.decisions, shown, strict=True)])
    no_better = np.logical_or.accumulate(shown[0].no_better | state.no_better[1:]) & (decisions[0] < BETTER)
    verdict = np.where(is_invalid, INVALID, _standing(state.verdict, verdicts(decisions, no_better, takes_part)))
    state.decisions[:, 1:], state.no_better[1:], state.verdict = decisions[:, -1], no_better[-1], int(verdict[-1])
    return decisions, verdict


def _invalidity(settings: Settings, state: State, subjects: Floats) -> Bools:
    if settings.split is None or state.verdict == INVALID:
        return np.full(len(subjects), state.verdict == INVALID)
    planned = np.array([settings.split.get(arm, 0.0) for arm in state.arms], np.float64)
    return np.logical_or.accumulate(is_mismatched(subjects[:, planned > 0], planned[planned > 0]))


def _standing(before: int, proposed: Ints) -> Ints:
    """The first verdict, from its step on."""
    if before != UNDECIDED:
        return np.full(len(proposed), before)
    is_made = proposed != UNDECIDED
    return np.where(np.logical_or.accumulate(is_made), proposed[is_made.argmax()], UNDECIDED)


def _winner(settings: Settings, state: State) -> str | None:
    if state.verdict != WINNER:
        return None
    candidates: list[int] = np.flatnonzero(contenders(state.decisions)).tolist()
    if len(candidates) < 2:
        return state.arms[max(candidates, default=0)]
    figures, arms = measure_figures(settings, state, 0)
    best = dict(zip(arms.tolist(), np.nan_to_num(figures.ranking.probability_best[0]).tolist(), strict=True))
    return state.arms[max(candidates, key=lambda arm: best.get(arm, 0.0))]


def _changes(settings: Settings, before: State, after: State, step: int) -> list[Change]:
    names = [None, *settings.guardrails]
    changes = [
        Change(step, after.arms[arm], names[measure], DECISIONS[old], DECISIONS[after.decisions[measure, arm]], after)
        for (measure, arm), old in np.ndenumerate(before.decisions)
        if old != after.decisions[measure, arm]
    ]
    if after.verdict != before.verdict:
        changes.append(Change(step, None, None, VERDICTS[before.verdict], VERDICTS[after.verdict], after))
    return changes
