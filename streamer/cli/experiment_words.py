"""What `streamer check` says about an experiment."""

from collections.abc import Iterator

from streamer.config import Experiment
from streamer.config.experiments import Measure
from streamer.times import format_duration, format_time

FLEET = 1000
"""A promise is told as what it means for this many streams or tests."""


def describe_experiment(name: str, experiment: Experiment) -> Iterator[str]:
    tests = f", for each {' and '.join(experiment.by)}" if experiment.by else ""
    yield f"Experiment {name} compares each {experiment.arm} with {experiment.control}{tests}."
    if experiment.where:
        yield f"  It counts only events where {experiment.where}."
    if experiment.unit:
        yield f"  Each {experiment.unit} counts once, {format_duration(experiment.within)} after its first assignment."
    else:
        yield "  Each event is a subject. If the same people come back, set `unit`."
    yield f"  Its goal is {_aim(experiment)}."
    for guardrail, measure in experiment.guardrails.items():
        yield f"  Its guardrail {guardrail} is {_aim(measure)}."
    if experiment.split:
        yield "  It becomes invalid if the arms' sizes stray from the split."
    if experiment.min_duration:
        yield f"  Nothing is decided in its first {format_duration(experiment.min_duration)}."
    if experiment.end is not None:
        yield f"  It ends at {format_time(experiment.end)}, with one planned look."
    false_winners = FLEET * (1 - experiment.probability)
    yield f"  Of {FLEET:,} tests of equal arms, at most {false_winners:g} are expected ever to get a winner."


def _aim(measure: Measure) -> str:
    parts = [part for part in (measure.value, measure.outcome) if part] or ["events"]
    margin = f", where {100 * measure.margin:g}% is too little to matter" if measure.margin else ""
    return f"a {measure.better} {measure.inference.quantities[0]} of {' where '.join(parts)}{margin}"
