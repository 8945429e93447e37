"""Takes a change alert through a timeline's rows.

While a stream is quiet, each side keeps Shiryaev–Roberts odds for every size of breach, and guesses at the onset.
While it fires, the guesses of the side that fired look the other way, for the recovery.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamer.alerts.kernels import noise
from streamer.alerts.kernels.family import ALTERNATIVES, ONSETS, Family, Fields, Row, Step, Stream
from streamer.alerts.kernels.rows import Rows, silent_steps
from streamer.jit import compiled, kernel

SHARES = (0.03, 0.05, 0.1, 0.3, 0.12, 0.3, 0.07, 0.03)
"""The prior on the alternatives."""
_LEAST_EVIDENCE = 3.0
"""Odds also grow by the mere passing of steps, so the data since the onset must speak for themselves: 20 to 1."""
_CLEAR_CHANGE = 1
"""The middle guess at an onset."""
_MOST_LOG_GROWTH = 200.0
_MOST_ODDS = 1e100

TRANSITION = np.dtype(
    [("slot", np.int64), ("step", np.int64), ("fires", np.bool_), ("onset", np.int64), ("row", np.float64, (3,))],
    align=True,
)
MOST_TRANSITIONS_PER_ROW = 3
"""Its events fire one side; then its silence resolves that, and fires the other."""

Found: TypeAlias = NDArray[Any]


class Settings(NamedTuple):
    scope: noise.Scope
    sides: int
    limits: tuple[float, float]
    directions: tuple[int, int]
    bar: float
    """The odds at which a side fires."""
    dispersion: float
    """0 to learn it."""


def evidence_fields(sides: int) -> Fields:
    return [
        ("odds", np.float64, (sides, ALTERNATIVES)),
        ("since_step", np.int64, (sides, ONSETS)),
        ("since_weight", np.float64, (sides, ONSETS)),
        ("since_total", np.float64, (sides, ONSETS)),
        ("incident_weight", np.float64),
        ("incident_total", np.float64),
        ("dispersion", np.float64),
        ("firing", np.bool_),
        ("firing_side", np.int8),
    ]


@kernel
def advance(family: Family, settings: Settings, state: NDArray[Any], rows: Rows, found: Found) -> int:
    """Returns the number of transitions that it wrote to `found`."""
    count = 0
    for row in range(len(rows.slot)):
        count += _take_row(family, settings, state[rows.slot[row]], rows, row, found[count])
    return count


@kernel
def advance_clocked(family: Family, settings: Settings, state: NDArray[Any], rows: Rows, found: Found) -> int:
    """As `advance`, where each step is a unit of exposure whether or not it has a row."""
    count = 0
    for row in range(len(rows.slot)):
        stream = state[rows.slot[row]]
        count += _take_row(family, settings, stream, rows, row, found[count])
        now, end = silent_steps(rows, row)
        while now < end:
            dispersion = _dispersion(family, settings, stream)
            steps = noise.silence_until_lesson(settings.scope, stream, end - now)
            steps = _silence_until_decision(family, settings, stream, steps, dispersion)
            silence = Step(float(steps), 0.0, 0.0)
            for side in range(settings.sides):
                _weigh_silence(family, settings, stream, side, steps, dispersion)
                _track_onsets(family, settings, stream, side, now, silence, (0.0, 0.0, 0.0), dispersion)
            now += steps
            count += _decide(family, settings, stream, silence, dispersion, rows.slot[row], now - 1, found[count])
            noise.learn_silence(family, settings.scope, stream, steps)
    return count


@compiled
def _take_row(family: Family, settings: Settings, stream: Stream, rows: Rows, row: int, transition: Any) -> bool:
    """Scores the step before learning from it. Returns whether it wrote a transition."""
    if not rows.is_evidence[row]:
        return False
    data = (rows.first[row], rows.second[row], rows.third[row])
    step = family.read(stream, data)
    if not step.weight > 0:
        return False
    dispersion = _dispersion(family, settings, stream)
    for side in range(settings.sides):
        if not stream["firing"]:
            odds = stream["odds"]
            for alternative in range(ALTERNATIVES):
                log_ratio = family.log_ratio(stream, step, settings.limits[side], side, alternative, dispersion)
                ratio = math.exp(min(max(log_ratio, -_MOST_LOG_GROWTH), _MOST_LOG_GROWTH))
                odds[side, alternative] = min((odds[side, alternative] + 1) * ratio, _MOST_ODDS)
        _track_onsets(family, settings, stream, side, rows.step[row], step, data, dispersion)
    has_changed = _decide(family, settings, stream, step, dispersion, rows.slot[row], rows.step[row], transition)
    noise.learn(family, settings.scope, stream, step)
    return has_changed


@compiled
def _dispersion(family: Family, settings: Settings, stream: Stream) -> float:
    """It is held during a recovery, or the fall would pass for noise and delay its own recognition."""
    if settings.dispersion:
        return settings.dispersion
    if not (stream["firing"] and stream["since_weight"][stream["firing_side"], _CLEAR_CHANGE] > 0):
        stream["dispersion"] = family.assumed_dispersion(stream, noise.surplus(settings.scope, stream))
    return float(stream["dispersion"])


@compiled
def _heading(settings: Settings, stream: Stream, side: int) -> int:
    """The direction in which the side awaits a change, or 0 while the other side fires."""
    if not stream["firing"]:
        return settings.directions[side]
    return -settings.directions[side] if side == stream["firing_side"] else 0


@compiled
def _track_onsets(
    family: Family, settings: Settings, stream: Stream, side: int, now: int, step: Step, data: Row, dispersion: float
) -> None:
    """Each guess is a CUSUM: it is dropped once the data since then no longer lean its way."""
    heading, limit = _heading(settings, stream, side), settings.limits[side]
    if not heading:
        return
    step = family.tamed(stream, step, limit, dispersion)
    if stream["firing"]:
        stream["incident_weight"] += step.weight
        stream["incident_total"] += step.total
    weights, totals = stream["since_weight"], stream["since_total"]
    for onset in range(ONSETS):
        if weights[side, onset] == 0:
            stream["since_step"][side, onset] = now
        family.gather(stream, side, onset, data)
        weight, total = weights[side, onset] + step.weight, totals[side, onset] + step.total
        stands = heading * (total - limit * weight) > weight * family.slack(stream, limit, heading, onset)
        weights[side, onset], totals[side, onset] = (weight, total) if stands else (0.0, 0.0)


@compiled
def _convincing_onset(
    family: Family, settings: Settings, stream: Stream, side: int, silence: float, dispersion: float
) -> int:
    """The likeliest guess whose data, with that much more silence, suffice for a transition; or −1.

    A recovery must also be far from the incident, so that a marginal breach does not flap while a gross one ends fast.
    """
    best, most, limit = -1, _LEAST_EVIDENCE, settings.limits[side]
    for onset in range(ONSETS):
        weight, total = stream["since_weight"][side, onset] + silence, stream["since_total"][side, onset]
        evidence = family.evidence(stream, weight, total, limit, dispersion) if weight > 0 else 0.0
        if evidence >= most and stream["firing"]:
            incident = (stream["incident_total"] - total) / (stream["incident_weight"] + silence - weight)
            halfway = (limit + incident) / 2 if settings.directions[side] * (incident - limit) > 0 else limit
            if family.evidence(stream, weight, total, halfway, dispersion) < math.log(settings.bar):
                continue
        if evidence >= most:
            best, most = onset, evidence
    return best


@compiled
def _decide(
    family: Family,
    settings: Settings,
    stream: Stream,
    step: Step,
    dispersion: float,
    slot: int,
    now: int,
    transition: Any,
) -> bool:
    for side in range(settings.sides):
        if _heading(settings, stream, side) * (step.total - settings.limits[side] * step.weight) <= 0:
            continue
        odds = 0.0
        for alternative in range(ALTERNATIVES):
            odds += SHARES[alternative] * stream["odds"][side, alternative]
        if not stream["firing"] and odds < settings.bar:
            continue
        onset = _convincing_onset(family, settings, stream, side, 0.0, dispersion)
        if onset >= 0:
            transition["slot"], transition["step"], transition["fires"] = slot, now, not stream["firing"]
            transition["onset"], row = stream["since_step"][side, onset], transition["row"]
            row[0], row[1], row[2] = family.gathered(stream, side, onset)
            _turn(settings, stream, side, onset)
            return True
    return False


@compiled
def _turn(settings: Settings, stream: Stream, side: int, onset: int) -> None:
    stream["firing"], stream["firing_side"] = not stream["firing"], side
    stream["incident_weight"] = stream["since_weight"][side, onset]
    stream["incident_total"] = stream["since_total"][side, onset]
    for each in range(settings.sides):
        for alternative in range(ALTERNATIVES):
            stream["odds"][each, alternative] = 0.0
        for guess in range(ONSETS):
            stream["since_weight"][each, guess], stream["since_total"][each, guess] = 0.0, 0.0


@compiled
def _odds_after_silence(
    family: Family, settings: Settings, stream: Stream, side: int, alternative: int, steps: int, dispersion: float
) -> float:
    """R ← (R + 1)·q, that many times, is a geometric series."""
    log_ratio = family.log_ratio(stream, Step(1.0, 0.0, 0.0), settings.limits[side], side, alternative, dispersion)
    growth = min(steps * log_ratio, _MOST_LOG_GROWTH)
    series = -math.expm1(growth) / math.expm1(-log_ratio) if log_ratio else float(steps)
    return min(float(stream["odds"][side, alternative]) * math.exp(growth) + series, _MOST_ODDS)


@compiled
def _weigh_silence(
    family: Family, settings: Settings, stream: Stream, side: int, steps: int, dispersion: float
) -> None:
    if not stream["firing"]:
        for alternative in range(ALTERNATIVES):
            odds = _odds_after_silence(family, settings, stream, side, alternative, steps, dispersion)
            stream["odds"][side, alternative] = odds


@compiled
def _silence_until_decision(family: Family, settings: Settings, stream: Stream, most: int, dispersion: float) -> int:
    """The silent steps up to the first transition, or `most`. Evidence of a fall only grows, so bisection finds it."""
    for side in range(settings.sides):
        if _heading(settings, stream, side) >= 0:
            continue
        too_few, steps = 0, most
        while most - too_few > 1:
            odds = 0.0
            for each in range(0 if stream["firing"] else ALTERNATIVES):
                odds += SHARES[each] * _odds_after_silence(family, settings, stream, side, each, steps, dispersion)
            may_turn = stream["firing"] or odds >= settings.bar
            if may_turn and _convincing_onset(family, settings, stream, side, float(steps), dispersion) >= 0:
                most = steps
            else:
                too_few = steps
            steps = (too_few + most) // 2
    return most
