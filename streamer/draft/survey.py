"""The values that each field has in the sample."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from streamer.arrays import Floats
from streamer.config.expressions import Field
from streamer.draft.names import looks_private

MOST = 0.9
"""The share of a field's values that must be of a kind, for the field to be."""
_SENTINEL = 1e100
"""A number this large stands for none."""
_MAX_FIELDS = 2000
_MAX_DEPTH = 8
_MAX_NAME_LENGTH = 100
_RAREST = 0.01
"""A rarer key is more likely data, such as a user's name, than a field."""


@dataclass(frozen=True, eq=False)
class Profile:
    field: Field
    texts: dict[int, str]
    """By event, where it is not missing."""
    events: int

    @property
    def share(self) -> float:
        return len(self.texts) / self.events

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.texts.values())

    @cached_property
    def numbers(self) -> Floats:
        """Those that are readable, in the events' order."""
        known = {text: _number(text) for text in self.counts}
        numbers = np.array([known[text] for text in self.texts.values()])
        return np.asarray(numbers[np.abs(numbers) < _SENTINEL])

    @property
    def is_numeric(self) -> bool:
        return len(self.numbers) >= MOST * len(self.texts)

    def share_of(self, values: Sequence[str]) -> float:
        """Among the events that have the field, in any letter case."""
        return sum(count for text, count in self.counts.items() if text.lower() in values) / len(self.texts)


def survey(events: Sequence[dict[str, Any]]) -> list[Profile]:
    texts: dict[tuple[str, ...], dict[int, str]] = defaultdict(dict)
    for number, event in enumerate(events):
        for path, value in leaves(event):
            if value not in (None, "", "-", [], {}) and (path in texts or len(texts) < _MAX_FIELDS):
                texts[path][number] = str(value).lower() if isinstance(value, bool) else str(value)
    profiles = (Profile(Field(path), each, len(events)) for path, each in texts.items())
    return [each for each in profiles if each.share >= _RAREST and all(map(is_usable_name, each.field.path))]


def leaves(node: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Of an array, only the first element."""
    if isinstance(node, dict | list):
        for key, value in node.items() if isinstance(node, dict) else zip("0", node, strict=False):
            if len(path) < _MAX_DEPTH:
                yield from leaves(value, (*path, key))
    else:
        yield path, node


def is_usable_name(name: str) -> bool:
    is_spellable = name.isprintable() and unicodedata.is_normalized("NFC", name)
    return 0 < len(name) <= _MAX_NAME_LENGTH and is_spellable and not looks_private(name)


def _number(text: str) -> float:
    try:
        return float(text) if text.isascii() else math.nan
    except ValueError:
        return math.nan
