"""An experiment's alerts, and what a release gate makes of its record."""

from typing import Literal, NamedTuple

from streamer.config.experiments import Experiment, Measure
from streamer.engine.judge.records import Record, identified
from streamer.times import format_time, parse_time


class News(NamedTuple):
    after: str
    """The new verdict, or the arm's new decision."""
    arm: str | None = None
    guardrail: str | None = None


def change_record(name: str, experiment: Experiment, change: News, standing: Record, time: int) -> Record:
    """`standing` is the test's record at that step. The alert is named for the new verdict or decision."""
    about = {"arm": change.arm, "guardrail": change.guardrail}
    arm = standing["arms"].get(change.arm or standing["winner"], {})
    figures = arm["guardrails"][change.guardrail] if change.guardrail else arm
    lead = f"On the guardrail {change.guardrail}, {change.arm} is {change.after.replace('_', ' ')}. The test: "
    return identified(
        {
            "metric": name,
            "experiment": name,
            "alert": change.after,
            "labels": standing["labels"] | {label: value for label, value in about.items() if value is not None},
            "state": "firing",
            "time": format_time(time),
            "onset": format_time(time),
            "verdict": standing["verdict"],
            "winner": standing["winner"],
            "probability": figures.get("probability_beats_control"),
            "estimate": figures.get("estimate"),
            "interval": figures.get("interval"),
            "explanation": (lead if change.guardrail else "") + standing["explanation"],
            "alert_labels": experiment.alert_labels,
            "annotations": experiment.annotations_for(standing["labels"]),
        }
    )


def contradicted(experiment: Experiment, record: Record) -> list[str]:
    """The arms that were found good, and whose figures have since gone beyond the margin."""
    comparisons = _comparisons(experiment, record)
    return list(
        dict.fromkeys(each.arm for each in comparisons if each.is_accepted and each.harms and each.harms[1] > 0)
    )


def gate(experiment: Experiment, record: Record, fresh_since: int) -> Literal["pass", "fail", "wait"]:
    """A decision stands for good, but a release is about now: its arms must still be running, and still look good."""
    comparisons = _comparisons(experiment, record)
    if any(each.decision == "worse" or (each.is_accepted and each.harms and each.harms[0] > 0) for each in comparisons):
        return "fail"
    is_shown = bool(comparisons) and all(each.is_accepted for each in comparisons if each.is_needed)
    is_fresh = all(arm["last_seen"] and parse_time(arm["last_seen"]) >= fresh_since for arm in record["arms"].values())
    is_sound = record["verdict"] != "invalid" and not contradicted(experiment, record)
    return "pass" if is_shown and is_fresh and is_sound else "wait"


class _Comparison(NamedTuple):
    arm: str
    decision: str
    is_needed: bool
    """The goal must be shown good, and so must each guardrail that has a margin to be within."""
    harms: list[float]
    """How far beyond the margin the lift is: at best, most likely, and at worst."""

    @property
    def is_accepted(self) -> bool:
        return self.decision in ("better", "no_worse")


def _comparisons(experiment: Experiment, record: Record) -> list[_Comparison]:
    found = []
    for name, arm in record["arms"].items():
        measured: list[tuple[Measure, Record]] = [(experiment, arm)]
        measured += [(experiment.guardrails[key], each) for key, each in arm["guardrails"].items()]
        for measure, figures in measured if name != experiment.control else ():
            lifts, sign = (
                [figures["relative_lift"], *(figures["relative_lift_interval"] or [None])],
                1 if measure.better == "lower" else -1,
            )
            harms = [] if None in lifts else sorted(sign * lift - (measure.margin or 0) for lift in lifts)
            found.append(_Comparison(name, figures["decision"], measure is experiment or bool(measure.margin), harms))
    return found
