"""Finds and sorts streams, a column at a time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamer.arrays import Bools, Floats, Ints
from streamer.engine.judge.records import Record
from streamer.engine.judge.view import View
from streamer.engine.log import LABEL_SEPARATOR


def _estimates(view: View, streams: Ints) -> Floats:
    model = view.metric.inference
    return model.mean(view.statistics[streams], model.quantities[0])


def _probabilities(view: View, streams: Ints) -> Floats:
    """Of each stream's likeliest alert."""
    model, statistics = view.metric.inference, view.statistics[streams]
    columns = [alert.hypothesis.probability(model, statistics) for alert in view.metric.alerts.values()]
    return np.asarray(np.fmax.reduce([np.full(len(streams), np.nan), *columns]))


def _calm(view: View, streams: Ints) -> Ints:
    """Least for a stream with a firing alert, and then for one with a pending alert."""
    return np.asarray(-np.max([np.zeros(len(streams), np.int64), *(each[streams] for each in view.phases.values())], 0))


_FIGURES: dict[str, Callable[[View, Ints], Floats | Ints]] = {
    "observations": lambda view, streams: view.observations[streams],
    "estimate": _estimates,
    "probability": _probabilities,
    "state": _calm,
}
SORTS = [sign + name for name in ("name", *_FIGURES) for sign in ("", "-")]


@dataclass(frozen=True)
class Search:
    metric: str | None
    labels: Mapping[str, str]
    text: str
    """Each of its words must be in the metric's name or in a label's value, in any case."""
    sort: str


class _Index:
    """Of one metric's keys, which change far less often than its figures."""

    def __init__(self, keys: list[str]) -> None:
        self.keys, self._text = keys, pa.array(keys, pa.large_string())

    @cached_property
    def order(self) -> Ints:
        return np.asarray(pc.sort_indices(self._text), np.int64)

    @cached_property
    def _lowered(self) -> pa.Array:
        return pc.utf8_lower(self._text)

    def holds(self, word: str) -> Bools:
        return np.asarray(pc.match_substring(self._lowered, pc.utf8_lower(word).as_py()))

    def has_value(self, place: int, value: str) -> Bools:
        return np.asarray(pc.equal(pc.list_element(pc.split_pattern(self._text, LABEL_SEPARATOR), place), value))


class Catalogue:
    def __init__(self) -> None:
        self._indexes: dict[str, _Index] = {}

    def page(self, views: list[View], search: Search, rows: slice) -> tuple[list[Record], int]:
        """The summaries at those rows of the result, and its length. Ties go by name, and a missing figure last."""
        names = {view.name for view in views}
        self._indexes = {name: index for name, index in self._indexes.copy().items() if name in names}
        candidates = sorted((view for view in views if _could_match(view, search)), key=lambda view: view.name)
        found = [(view, streams) for view in candidates if len(streams := self._matching(view, search))]
        if not found:
            return [], 0
        views, streams = [view for view, _ in found], np.concatenate([streams for _, streams in found])
        owners = np.repeat(np.arange(len(found)), [len(streams) for _, streams in found])
        sign = -1 if search.sort.startswith("-") else 1
        if figure := _FIGURES.get(search.sort.removeprefix("-")):
            chosen = np.argsort(sign * np.concatenate([figure(*each) for each in found]), kind="stable")[rows]
        else:
            chosen = np.arange(len(streams))[::sign][rows]
        streams, total, owners = streams[chosen], len(streams), owners[chosen]
        summaries = {each: iter(views[each].summaries(streams[owners == each])) for each in set(owners.tolist())}
        return [next(summaries[owner]) for owner in owners.tolist()], total

    def _matching(self, view: View, search: Search) -> Ints:
        index = self._indexes.get(view.name)
        if not index or index.keys != view.keys:
            index = self._indexes[view.name] = _Index(view.keys)
        is_found = np.ones(len(view.keys), bool)
        for name, value in search.labels.items():
            is_found &= index.has_value(view.metric.label_names.index(name), value)
        for word in set(search.text.split()):
            if word.lower() not in view.name.lower():
                is_found &= index.holds(word)
        # A few streams are sorted sooner than all, whose order is lost whenever one is added.
        if is_found.sum() <= 1000:
            return np.array(sorted(np.flatnonzero(is_found).tolist(), key=view.keys.__getitem__), np.int64)
        return index.order[is_found[index.order]]


def _could_match(view: View, search: Search) -> bool:
    return search.metric in (None, view.name) and search.labels.keys() <= view.metric.by.keys()
