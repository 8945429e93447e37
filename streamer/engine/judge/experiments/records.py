"""An experiment's alerts, and what a release gate makes of its record."""

from typing import Literal, NamedTuple

from streamer.config.experiments import Experiment
from streamer.engine.judge.records import Record, identified
from streamer.times import format_time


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


def gate(experiment: Experiment, record: Record) -> Literal["pass", "fail", "wait"]:
    """A release passes only on evidence: for its goal, and for every guardrail that has a margin to be within."""
    treatments = [arm for name, arm in record["arms"].items() if name != experiment.control]
    decisions = [
        (each["decision"], name is None or experiment.guardrails[name].margin is not None)
        for arm in treatments
        for name, each in ((None, arm), *arm["guardrails"].items())
    ]
    if any(decision == "worse" for decision, _ in decisions):
        return "fail"
    is_shown = all(decision in ("better", "no_worse") for decision, is_needed in decisions if is_needed)
    return "pass" if treatments and is_shown and record["verdict"] != "invalid" else "wait"
