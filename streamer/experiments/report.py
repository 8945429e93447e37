"""From a test's state to its record."""

import math
from typing import Any

import numpy as np

from streamer.arrays import Bools, Floats, Ints
from streamer.experiments.explanation import Situation, explain
from streamer.experiments.figures.arms import Figures
from streamer.experiments.settings import Settings
from streamer.experiments.state import State
from streamer.experiments.verdicts.claims import evidence_bar
from streamer.experiments.verdicts.decisions import DECISIONS, INVALID, UNDECIDED, VERDICTS, WORSE
from streamer.experiments.verdicts.forecast import growth_needed
from streamer.inference.conjugate_model import quietly
from streamer.inference.statistics import Statistics

_LEAST_OVERLAP = 0.05
"""Below this the arms ran one after the other, and the little that they shared cannot stand for them."""
_GUARDRAIL_FIELDS = ("estimate", "interval", "probability_beats_control", "relative_lift", "relative_lift_interval")
_FIELDS = (*_GUARDRAIL_FIELDS, "probability_best", "expected_loss")


@quietly
def record(settings: Settings, state: State) -> dict[str, Any]:
    arms, situation = _arms(settings, state), _situation(settings, state)
    _add_prospects(settings, state, arms, situation)
    fields = {
        "verdict": VERDICTS[state.verdict],
        "winner": state.winner,
        "reason": "sample_ratio_mismatch" if state.verdict == INVALID else None,
        "explanation": "",
        "arms": arms,
        "control": settings.control,
        "ended": situation.has_ended,
        "adjusted": situation.is_adjusted,
        "unknown_arms": dict(sorted(state.unknown_arms.items())),
        "outside_window": state.outside_window,
    }
    return fields | {"explanation": explain(settings, fields, situation)}


def measure_statistics(settings: Settings, state: State, place: int) -> Statistics:
    """What the figures rest on, with a slot for each arm."""
    measure, ledger = settings.measures[place], state.ledgers[place]
    return ledger.like_for_like(measure) if _is_adjusted(settings, state) else ledger.plain(measure)


def measure_figures(settings: Settings, state: State, place: int) -> tuple[Figures, Ints]:
    """The figures, and the places of their arms. An arm with no data has none: its prior would often look best."""
    measure, statistics = settings.measures[place], measure_statistics(settings, state, place)
    arms = np.flatnonzero(statistics.has_evidence)
    return Figures(measure.model, statistics[arms[None]], measure.better, settings.interval_level), arms


def _is_apart(state: State) -> Bools:
    """For each treatment that has subjects, whether it hardly ran beside the control."""
    return (state.ledgers[0].overlap() < _LEAST_OVERLAP)[state.traffic.subjects[1:] > 0]


def _is_adjusted(settings: Settings, state: State) -> bool:
    return settings.is_timed and state.traffic.has_moved() and not _is_apart(state).all()


def _described(settings: Settings, state: State, place: int) -> list[dict[str, Any]]:
    described: list[dict[str, Any]] = [dict.fromkeys(_FIELDS) for _ in state.arms]
    figures, arms = measure_figures(settings, state, place)
    if len(arms):
        comparable = len(arms) > 1 and arms[0] == 0
        for arm, fields in zip(arms.tolist(), figures.records()[0], strict=True):
            described[arm] |= fields if comparable else {key: fields[key] for key in ("estimate", "interval")}
    for arm, fields in enumerate(described):
        fields["decision"] = DECISIONS[state.decisions[place, arm]] if arm else None
    return described


def _arms(settings: Settings, state: State) -> dict[str, dict[str, Any]]:
    goal, *guardrails = (_described(settings, state, place) for place in range(len(settings.measures)))
    named, takes_part = dict(zip(settings.guardrails, guardrails, strict=True)), _takes_part(settings, state)
    return {
        name: {
            "observations": int(state.traffic.subjects[arm]),
            **goal[arm],
            "guardrails": {
                guardrail: {key: arms[arm][key] for key in (*_GUARDRAIL_FIELDS, "decision")}
                for guardrail, arms in named.items()
            },
            "blocked_by": [each for each, held in zip(named, state.decisions[1:, arm], strict=True) if held == WORSE],
            "dispersion": None,
            "subjects_needed": None,
        }
        for arm, name in enumerate(state.arms)
        if takes_part[arm]
    }


def _takes_part(settings: Settings, state: State) -> Bools:
    return np.asarray((state.traffic.subjects > 0) | [arm in settings.planned_arms for arm in state.arms])


def _situation(settings: Settings, state: State) -> Situation:
    closed = -math.inf if state.open_step is None else state.open_step
    apart = _is_apart(state)
    return Situation(
        has_ended=settings.end is not None and closed >= settings.end,
        is_too_early=closed <= state.first_decisive_step(settings),
        is_adjusted=_is_adjusted(settings, state),
        is_apart=settings.is_timed and bool(len(apart) and apart.all()) and state.traffic.has_moved(),
        has_events=not settings.goal.likelihood.is_count or bool(state.ledgers[0].totals[1].any()),
    )


def _add_prospects(settings: Settings, state: State, arms: dict[str, dict[str, Any]], situation: Situation) -> None:
    subjects = state.traffic.subjects
    pair = state.ledgers[0].pair(settings.goal, subjects, settings.is_timed)
    growth: Floats = np.full(len(subjects) - 1, np.inf)
    if state.verdict == UNDECIDED and not situation.has_ended:
        bar = evidence_bar(settings, np.asarray(len(arms)))
        growth = growth_needed(settings.goal, pair, bar, state.decisions[0, 1:])
    for treatment in np.flatnonzero((subjects[1:] > 0) & (subjects[0] > 0)):
        more = growth[treatment] * subjects.sum()
        arms[state.arms[treatment + 1]] |= {
            "dispersion": float(pair.dispersion[treatment]),
            "subjects_needed": math.ceil(float(f"{more:.2g}")) if math.isfinite(more) else None,
        }
