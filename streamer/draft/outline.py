"""Chooses a first config's source, metrics and experiment, and says why in its comments."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streamer.alerts import wording
from streamer.draft import envelopes, roles
from streamer.draft.names import as_expression, as_field, as_name, is_identifier, is_private
from streamer.draft.roles import Measure
from streamer.draft.survey import Profile
from streamer.draft.timing import Timing, find_timing, round_down
from streamer.draft.trial import Trial, find_trial
from streamer.draft.writing import Block, Key, comment_lines, yaml_lines
from streamer.engine.events import Events
from streamer.errors import StreamerError
from streamer.times import DAY, HOUR, MINUTE, SECOND, YEAR, format_duration

_MAX_METRICS = 8
_MAX_NAMED = 6
_RESERVED_LABELS = ("metric", "alert", "alertname", "monitor", "arm", "guardrail", "experiment")
_QUANTITIES = {"proportion": "proportion", "lognormal": "median", "normal": "mean"}
_VALUE = re.compile(r"-?\d+\.\d+|\d+[-/]\d+[-/]\d+[ T]\d+:.*")
_NOTIFY = ["", "# Alerts show on the page. To be paged:", "# notify:", "#   - alertmanager: http://localhost:9093"]


class Draft(NamedTuple):
    text: str
    warnings: list[str]


def draft_config(sample: Sequence[Events]) -> Draft:
    unwrap, found = envelopes.opened(sample)
    if not found:
        raise StreamerError("it has no events; each should be a JSON object, or a row under a header")
    if any(_is_data(each) for each in found):
        raise StreamerError("its first row holds values; add a row above it that names the columns")
    timing, operation = find_timing(found), envelopes.change_operation(found)
    profiles = [
        each for each in envelopes.without_bookkeeping(found) if each not in (operation, timing and timing.profile)
    ]
    trial = find_trial(profiles)
    profiles = [each for each in profiles if not trial or each is not trial.arm]
    measures, where = roles.measures(profiles), Key("where", envelopes.only_inserts(operation) or "")
    metrics = Block(*_metrics(measures[:_MAX_METRICS], roles.labels(profiles), timing, where))
    experiments = Block(_experiment(trial, measures, timing, where, [key.name for key in metrics]) if trial else None)
    if not metrics and not experiments:
        raise StreamerError("its events have no time, outcome or measurement that can be recognised")
    source = Block(*_source(timing), Key("unwrap", unwrap, "These hold JSON in a string, or a batch of events."))
    untimed = "No time was found. Live, events are timed by their arrival; to replay alerts, name a field in `time`."
    sources = Block(Key("events", source or {}, "" if timing else untimed))
    lines = [
        *comment_lines(f"A first config, from {found[0].events:,} sample events. Its choices are guesses: check each."),
        *comment_lines("`streamer check CONFIG` says what it will do, and `streamer replay CONFIG FILE` tries it."),
        *yaml_lines(
            Block(
                Key("sources", sources),
                Key("metrics", metrics, _left_out(profiles, measures, where)),
                Key("experiments", experiments),
            )
        ),
        *_NOTIFY,
    ]
    return Draft("\n".join(lines), list(filter(None, [_doubt(timing)])))


def _is_data(profile: Profile) -> bool:
    """Whether a column's name is just another of its values."""
    name = profile.field.path[0]
    return (name in profile.counts and profile.counts[name] > 1) or bool(_VALUE.fullmatch(name))


def _doubt(timing: Timing | None) -> str:
    if not timing or not timing.rival_format:
        return ""
    return f"The dates fit {timing.rival_format} as well as {timing.format}, which is a guess: check the time's format."


def _source(timing: Timing | None) -> Iterator[Key]:
    if not timing:
        return
    field = as_field(timing.profile.field)
    yield Key("time", {"field": field, "format": timing.format} if timing.format else field, _doubt(timing))
    yield Key("step", _duration(timing.step), "Evidence is weighed once a step. A shorter one alerts sooner.")
    if timing.grace:
        yield Key("grace", _duration(timing.grace), "Nearly all of the sample came less late than this.")


def _metrics(measures: list[Measure], labels: list[Profile], timing: Timing | None, where: Key) -> Iterator[Key]:
    others = f" Others that would do: {_named(labels[1:])}." if labels[1:] else ""
    by = _by(labels[:1], f"A stream for each value.{others}")
    # Without any alert there is nothing to try, so the first measure gets one even if its name says nothing.
    watched = [each for each in measures if each.better] or measures[:1]
    names = ["traffic"]
    for measure in measures:
        names.append(as_name(measure.name, names))
        alerts = _alerts(measure, timing) if timing and any(measure is each for each in watched) else Block()
        keys = Block(where, by, *_measuring(measure), *_memory(timing if alerts else None), Key("alerts", alerts))
        yield Key(names[-1], keys)
        by = by._replace(comment="")
    if timing and not (timing.is_series and measures):
        per = next((each for each in (SECOND, MINUTE, HOUR, DAY) if each >= timing.mean_gap), YEAR)
        keys = Block(where, by, Key("model", "rate"), Key("per", _duration(per)), *_memory(timing))
        yield Key("traffic", keys, "To hear when it dries up, add `alerts: {drought: rate < N}`.")


def _by(labels: list[Profile], comment: str) -> Key:
    by = {as_name(each.field, _RESERVED_LABELS): as_field(each.field) for each in labels}
    return Key("by", list(by) if list(by) == list(by.values()) else by, comment)


def _measuring(measure: Measure) -> Iterator[Key]:
    yield Key("model", measure.model)
    yield Key("value", measure.value)
    if not measure.is_complete:
        yield Key("missing", "skip", "Not every event has a value.")


def _memory(timing: Timing | None) -> Iterator[Key]:
    if timing:
        yield Key("half_life", _duration(timing.half_life))
        if timing.step >= HOUR:
            yield Key("expire_after", "never")


def _alerts(measure: Measure, timing: Timing) -> Block:
    typical, quantity = measure.typical, _QUANTITIES[measure.model]
    if measure.model == "proportion":
        is_fall = measure.better == "higher" or (measure.better is None and typical > 0.5)
        bad = 1 - typical if is_fall else typical
        worse = min(max(2 * bad, 0.01), (1 + bad) / 2, 0.99)
        limit = f"{100 - _rounded(100 * worse) if is_fall else _rounded(100 * worse):g}%"
    else:
        spread = float(np.std(measure.profile.numbers)) or abs(typical) or 1
        is_fall, rise = False, typical if measure.model == "lognormal" else 2 * spread
        limit = f"{round(typical + rise, 1 - math.floor(math.log10(rise))):.12g}"
    when = f"{quantity} {'<' if is_fall else '>'} {limit}"
    # The default of 30 days is too few steps of a slow source for the promise to mean much.
    is_slow = 1000 * timing.step > 30 * DAY
    alert = Block(Key("when", when), Key("false_alarm_every", _duration(round_down(2000 * timing.step))))
    comment = f"It is about {wording.figure(typical, quantity, 2)} in the sample. Set the limit where you would act."
    return Block(Key("low" if is_fall else "high", alert if is_slow else when, comment))


def _experiment(
    trial: Trial, measures: list[Measure], timing: Timing | None, where: Key, taken: list[str]
) -> Key | None:
    keys = Block(
        where,
        _by([trial.test] if trial.test else [], "A test for each value."),
        Key("arm", as_field(trial.arm.field)),
        Key("control", trial.control, "A guess. Add `split` with the planned shares, to have them checked."),
    )
    unit = Key("unit", as_field(trial.unit.field), "Each subject counts once.") if trial.unit and timing else None
    with_arm = [each for each in measures if each.profile.texts.keys() & trial.arm.texts.keys()]
    if unit and timing and trial.goal:
        outcome = Key("outcome", f"{as_expression(trial.goal.kind.field)} = '{trial.goal.name}'")
        within = Key("within", _duration(min(DAY, round_down(timing.span / 10))), "How long an outcome may take.")
        keys += [unit, Key("model", "proportion"), outcome, within]
    elif with_arm:
        goal = with_arm[0]
        # A subject's first event is its own, however often it comes back.
        model = "normal" if unit and goal.model == "lognormal" else goal.model
        keys += Block(unit, *_measuring(replace(goal, model=model)), Key("better", goal.better or "higher"))
    else:
        return None
    return Key(as_name(trial.arm.field, taken), keys, "This looks like an A/B test or a canary. If not, delete it.")


def _left_out(profiles: list[Profile], measures: list[Measure], where: Key) -> str:
    counters = [
        each
        for each in profiles
        if roles.is_counter(each) and not is_identifier(each.field) and not is_private(each.field)
    ]
    notes = {
        "These are a database's changes, of which only the inserts count.": where.value,
        f"Further fields to measure: {_named([each.profile for each in measures[_MAX_METRICS:]])}.": measures[
            _MAX_METRICS:
        ],
        f"Left out, since they only grow, and a metric needs differences: {_named(counters)}.": counters,
    }
    return " ".join(note for note, applies in notes.items() if applies)


def _named(profiles: list[Profile]) -> str:
    return ", ".join(as_field(each.field) for each in profiles[:_MAX_NAMED])


def _rounded(number: float) -> float:
    return float(f"{number:.2g}")


def _duration(duration: int) -> str:
    return f"{duration // YEAR}y" if duration % YEAR == 0 else format_duration(duration)
