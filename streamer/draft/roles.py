"""Tells labels, outcomes and measurements apart."""

import re
from dataclasses import dataclass

import numpy as np

from streamer.config.expressions import Field
from streamer.draft.names import (
    as_expression,
    is_identifier,
    is_private,
    is_private_amount,
    looks_private,
    rank,
    suggests,
    vocabulary,
    words,
)
from streamer.draft.survey import MOST, Profile

_MAX_LABEL_VALUES = 50
_LABELS = vocabulary(
    """service app application cluster upstream route endpoint table event type kind category region country host
    hostname server env environment platform channel plan method"""
)
_STATUSES = vocabulary("status code response level severity result outcome state")
_FAILURES = vocabulary("error err fatal critical crit panic fail failed failure timeout declined")
_BAD = (*_FAILURES, *vocabulary("errors failures crash crashed churn churned bounce bounced fraud refunded rejected"))
_GOOD = vocabulary("ok success successful succeeded passed healthy up converted conversion retention retained paid")
_DELAYS = vocabulary("latency duration elapsed took delay lag time ms seconds")
_NO_AMOUNTS = vocabulary("status code version specversion year month hour weekday type level ts timestamp date at")
_FLAGS = vocabulary("true false yes no 1 0 1.0 0.0")


@dataclass(frozen=True)
class Measure:
    profile: Profile
    model: str
    pattern: str
    """Of the expression, with {} for the field."""
    better: str | None
    typical: float
    """A proportion, a median or a mean, as the model has it."""
    is_complete: bool

    @property
    def value(self) -> str:
        return self.pattern.format(as_expression(self.profile.field))

    @property
    def name(self) -> Field:
        return self.profile.field if self.pattern == "{}" else Field(("errors",))


def labels(profiles: list[Profile]) -> list[Profile]:
    """The likeliest first."""

    def order(profile: Profile) -> tuple[bool, int, int]:
        place = rank(profile.field, _LABELS)
        return len(profile.counts) == 1, len(_LABELS) if place is None else place, len(profile.counts)

    return sorted(filter(_is_label, profiles), key=order)


def is_publishable(profile: Profile) -> bool:
    """Whether it has a few short values, and nothing about it looks personal."""
    is_plain = all(len(text) <= 100 and not looks_private(text) for text in profile.counts)
    return len(profile.counts) <= _MAX_LABEL_VALUES and is_plain and not is_private(profile.field)


def measures(profiles: list[Profile]) -> list[Measure]:
    """Outcomes come before measurements, and in each, those for which it is known which way is better."""
    found = [_outcome(each) or _measurement(each) for each in profiles if not is_private_amount(each.field)]
    return sorted(filter(None, found), key=lambda each: (each.model != "proportion", each.better is None))


def is_counter(profile: Profile) -> bool:
    """Whether it only ever grows, as a running total or a row's number does."""
    rises = np.diff(profile.numbers)
    return len(rises) >= 10 and bool(np.mean(rises < 0) < 0.02 and np.mean(rises > 0) > 0.5)


def _is_label(profile: Profile) -> bool:
    field = profile.field
    # After a retry, nginx lists several statuses or times in one text.
    is_numeric = profile.is_numeric or all(re.fullmatch(r"[\d.,: ]+", text) for text in profile.counts)
    is_hinted = suggests(field, _LABELS) or field.path[-2:-1] in (("tags",), ("labels",))
    # A bare name is a person's, except beside the `fields` of a Telegraf metric, where it is of little use.
    is_a_name = "name" in words(field.path[-1]) and not is_hinted
    if profile.share < 0.5 or is_numeric or is_a_name or is_identifier(field) or not is_publishable(profile):
        return False
    return not _outcome(profile) and (is_hinted or 2 <= len(profile.counts) <= len(profile.texts) / 5)


def _outcome(profile: Profile) -> Measure | None:
    field, numbers = profile.field, profile.numbers

    def outcome(pattern: str, better: str | None, share: float, readable: float = 1) -> Measure:
        return Measure(profile, "proportion", pattern, better, share, profile.share * readable == 1)

    if is_identifier(field):
        return None
    if suggests(field, _STATUSES) and profile.is_numeric:
        is_http = np.mean(np.isin(numbers, np.arange(200, 600))) > 0.5 and np.isin(numbers, np.arange(600)).all()
        if is_http and not suggests(field, (*_DELAYS, "size", "bytes", "length")):
            return outcome("{} >= 500", "lower", float(np.mean(numbers >= 500)), len(numbers) / len(profile.texts))
    if suggests(field, _STATUSES) and (failures := [each for each in _FAILURES if profile.share_of([each])]):
        return outcome(f"lower({{}}) IN ({', '.join(map(repr, failures))})", "lower", profile.share_of(failures))
    readable = profile.share_of(_FLAGS)
    is_a_lone_number = profile.is_numeric and (len(set(numbers)) != 2 or suggests(field, _DELAYS))
    if readable >= MOST and not is_a_lone_number:
        better = "lower" if suggests(field, _BAD) else "higher" if suggests(field, _GOOD) else None
        return outcome("{}", better, profile.share_of(("true", "yes", "1", "1.0")) / readable, readable)
    return None


def _measurement(profile: Profile) -> Measure | None:
    field, numbers = profile.field, profile.numbers
    if not profile.is_numeric or is_identifier(field) or suggests(field, _NO_AMOUNTS) or is_counter(profile):
        return None
    median, is_delay = float(np.median(numbers)), suggests(field, _DELAYS)
    is_constant = len(numbers) >= 10 and numbers.min() == numbers.max()
    # Whole numbers so large are times or ids.
    if is_constant or abs(median) > 1e9:
        return None
    is_skewed = numbers.min() > 0 and (is_delay or numbers.mean() > 1.1 * median)
    model, typical = (
        ("lognormal", float(np.exp(np.log(numbers).mean()))) if is_skewed else ("normal", float(numbers.mean()))
    )
    better = "lower" if is_delay or suggests(field, _BAD) else None
    return Measure(profile, model, "{}", better, typical, len(numbers) == profile.events)
