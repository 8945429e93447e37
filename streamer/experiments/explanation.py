"""An experiment record in plain words."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from streamer.alerts import wording
from streamer.experiments.settings import Settings

Fields = Mapping[str, Any]

_NOTABLE_DISPERSION = 1.5


class Situation(NamedTuple):
    has_ended: bool
    is_too_early: bool
    is_adjusted: bool
    is_apart: bool
    has_events: bool


def explain(settings: Settings, record: Fields, situation: Situation) -> str:
    return " ".join([*_verdict(settings, record, situation), *_notes(record, situation)])


def _verdict(settings: Settings, record: Fields, situation: Situation) -> Iterator[str]:
    arms, control = record["arms"], settings.control
    treatments = {name: arm for name, arm in arms.items() if name != control}
    if record["verdict"] == "invalid":
        yield _mismatch(settings.split or {}, arms)
    elif not any(arm["observations"] for arm in arms.values()):
        yield "No subjects have been counted."
    elif not arms[control]["observations"]:
        yield f"The control, {control}, has no subjects, so there is nothing to compare {', '.join(treatments)} with."
    elif not any(arm["observations"] for arm in treatments.values()):
        yield f"Only the control, {control}, has subjects, so there is nothing to compare it with."
    else:
        yield {"winner": f"{record['winner']} wins.", "equivalent": "The arms are equivalent."}.get(
            record["verdict"], "The test ended undecided." if situation.has_ended else "Undecided."
        )
        yield from (_standing(settings, name, arm, situation) for name, arm in treatments.items())
        if record["verdict"] == "undecided":
            yield from _obstacles(settings, record, situation)
        elif record["winner"] in treatments:
            yield from _open_guardrails(treatments[record["winner"]])


def _mismatch(split: Mapping[str, float], arms: Fields) -> str:
    total, planned = sum(arm["observations"] for arm in arms.values()), sum(split.values())
    shares = ", ".join(
        f"{name} has {arm['observations'] / total:.1%} (planned {split[name] / planned:.1%})"
        for name, arm in arms.items()
        if name in split
    )
    return f"Invalid: the subjects were not split as planned, so the arms may not be comparable; {shares}."


def _standing(settings: Settings, name: str, arm: Fields, situation: Situation) -> str:
    if not arm["observations"]:
        return f"{name} has no subjects."
    control, margin = settings.control, settings.goal.margin
    by_margin = "" if margin is None else f" by more than {100 * margin:g}%"
    words = {
        "better": f"{name} is better than {control}",
        "worse": f"{name} is worse than {control}{by_margin}",
        "no_worse": f"{name} is not worse than {control}{by_margin}",
        "undecided": f"{name} is not shown to differ from {control}",
    }[arm["decision"]]
    lift = [arm["relative_lift"], *(arm["relative_lift_interval"] or [None])]
    if situation.has_events and None not in lift:
        words += ": the lift is {} ({} to {})".format(*map(_percent, lift))
    return words + (f", and it fails the guardrail {' and '.join(arm['blocked_by'])}." if arm["blocked_by"] else ".")


def _obstacles(settings: Settings, record: Fields, situation: Situation) -> Iterator[str]:
    waiting = {
        name: arm
        for name, arm in record["arms"].items()
        if arm["decision"] in ("undecided", "no_worse") and arm["observations"] and not arm["blocked_by"]
    }
    if not waiting:
        yield "No arm that has subjects can win."
    elif situation.is_apart:
        yield "The arms did not run at the same time, so the passing of time could explain any difference."
    elif not situation.has_events:
        yield "No arm has had an event, and a relative difference cannot be judged without some."
    elif not situation.has_ended:
        name = min(
            waiting, key=lambda name: (waiting[name]["subjects_needed"] is None, waiting[name]["subjects_needed"])
        )
        yield from _prospect(settings, name, record["arms"])
    if situation.is_too_early:
        yield "Nothing is decided before min_duration has passed."


def _prospect(settings: Settings, name: str, arms: Fields) -> Iterator[str]:
    arm, goal = arms[name], settings.goal
    needed, chance = arm["subjects_needed"], arm["probability_beats_control"]
    fewest = min(arm["observations"], arms[settings.control]["observations"])
    if fewest < goal.likelihood.fewest:
        yield f"Each arm needs {goal.likelihood.fewest} subjects before its variance can be trusted."
        return
    if needed == 0:
        yield f"The evidence on {name} is already enough."
        return
    if chance is not None and max(chance, 1 - chance) >= settings.probability:
        leader, other = (name, settings.control) if chance > 0.5 else (settings.control, name)
        yield (
            f"{leader} beats {other} with a probability of {wording.chance(max(chance, 1 - chance))}, but equal arms "
            "that are looked at all the time often reach such a figure, so a verdict takes more evidence."
        )
    if goal.dispersion == "auto" and arm["dispersion"] >= _NOTABLE_DISPERSION:
        yield f"The data may be up to {arm['dispersion']:.1f} times as noisy as the model says, which is allowed for."
    if needed is not None:
        yield f"At the present effect, the next decision on {name} needs about {needed:,} more subjects in all."
    else:
        advice = "; a margin would let the arms be called equivalent" if goal.margin is None else ""
        yield f"At the present effect, no decision on {name} is in sight{advice}."
    if settings.end is not None:
        yield "The planned look at the end needs less."


def _open_guardrails(arm: Fields) -> Iterator[str]:
    for name, guardrail in arm["guardrails"].items():
        if guardrail["probability_beats_control"] is None:
            yield f"The guardrail {name} has too little data to tell."
        elif guardrail["decision"] == "undecided":
            yield f"The guardrail {name} shows no harm, but has not ruled it out."


def _notes(record: Fields, situation: Situation) -> Iterator[str]:
    if situation.is_adjusted:
        yield "The split has moved, so the figures compare the arms period by period."
    if unknown := record["unknown_arms"]:
        yield f"Left out: {sum(unknown.values()):,} in arms that the split does not name ({', '.join(unknown)})."


def _percent(lift: float) -> str:
    return f"{lift:+,.0%}" if abs(lift) >= 1 else f"{round(100 * lift, 8):+z.3g}%"
