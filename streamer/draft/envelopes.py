"""Sees through what carries the data: strings of JSON, batches, and the envelopes of Kafka Connect and Debezium."""

from collections.abc import Sequence
from typing import Any

import msgspec

from streamer.config.expressions import Field
from streamer.draft.names import as_expression, as_field, suggests, vocabulary, words
from streamer.draft.survey import Profile, survey
from streamer.engine.envelopes.unwrapping import Unwrapper
from streamer.engine.events import Events

_MAX_EVENTS = 100_000
_MAX_UNWRAPPINGS = 3
_BATCHES = vocabulary("metrics batch records events logs")
_OPERATIONS = vocabulary("c u d r t")
_BOOKKEEPING = {"op": ("before", "source", "transaction"), "payload": ("schema",)}
"""Beside each of these keys, those that hold no data."""


def opened(sample: Sequence[Events]) -> tuple[list[str], list[Profile]]:
    """The fields to unwrap, and the fields that the events then have."""
    unwrap: list[str] = []
    while True:
        profiles = survey(_parsed(sample, unwrap))
        wrappers = [as_field(field) for field in _wrappers(profiles) if as_field(field) not in unwrap]
        if not wrappers or len(unwrap) == _MAX_UNWRAPPINGS:
            return unwrap, profiles
        unwrap.append(wrappers[0])


def without_bookkeeping(profiles: list[Profile]) -> list[Profile]:
    places = {each.field.path[:end] for each in profiles for end in range(1, len(each.field.path) + 1)}
    dull = {(*place[:-1], key) for place in places for key in _BOOKKEEPING.get(place[-1], ())}
    # Debezium's flattening adds fields such as __deleted.
    dull |= {place for place in places if place[-1].startswith("__")}
    return [each for each in profiles if not any(each.field.path[: len(place)] == place for place in dull)]


def change_operation(profiles: list[Profile]) -> Profile | None:
    """Debezium's `op`, without which an update or a snapshot would count as one more row."""
    return next(
        (each for each in profiles if words(each.field.path[-1]) == ("op",) and each.share_of(_OPERATIONS) == 1), None
    )


def only_inserts(operation: Profile | None) -> str | None:
    return f"{as_expression(operation.field)} = 'c'" if operation and "c" in operation.counts else None


def _parsed(sample: Sequence[Events], unwrap: list[str]) -> list[dict[str, Any]]:
    events: list[dict[str, Any]] = []
    for text in (text for part in sample for text in Unwrapper(unwrap).open(part).values.to_pylist()):
        try:
            events.append(msgspec.json.decode(text, type=dict[str, Any]))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            continue
        if len(events) == _MAX_EVENTS:
            break
    return events


def _wrappers(profiles: list[Profile]) -> list[Field]:
    is_all_inside = all(each.field.path[1:2] == ("0",) for each in profiles if len(each.field.path) > 1)
    is_lone_record = bool(profiles) and profiles[0].events == 1 and is_all_inside
    batches = [Field(each.field.path[:1]) for each in profiles if _is_in_batch(each.field)]
    strings = [
        each.field
        for each in profiles
        if 2 * sum(count for text, count in each.counts.items() if text.startswith('{"')) > each.events
    ]
    return [field for field in batches if is_lone_record or suggests(field, _BATCHES)] + strings


def _is_in_batch(field: Field) -> bool:
    return len(field.path) > 2 and field.path[1] == "0" and field.path[2] != "0"
