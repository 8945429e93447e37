"""The data that only the page asks for."""

import asyncio
import heapq
from collections.abc import Mapping
from typing import Annotated, TypeVar

import msgspec
import numpy as np
from aiohttp import web

from streamer.adapters.http.bodies import Bodies
from streamer.adapters.http.page import charts
from streamer.adapters.http.page.curves import curves
from streamer.adapters.http.page.history import History, Series
from streamer.adapters.http.page.outline import outline
from streamer.adapters.http.page.sampler import Sampler
from streamer.adapters.http.replies import Paging, RefusalError, choice, labels_in, reply
from streamer.adapters.service.follower import compute
from streamer.adapters.service.status import Status
from streamer.config.metrics import Counting
from streamer.engine.judge.judge import Judge
from streamer.engine.judge.records import Record, is_incident, key_of, sortable_time
from streamer.engine.judge.view import View
from streamer.engine.log import LABEL_SEPARATOR

C = TypeVar("C", bound=Counting)

_MOST_BODY_BYTES = 2 << 20
_TREND_POINTS = 48
_MOST_ALERTS = 500
"""Of one stream or test."""


class _Stream(msgspec.Struct):
    metric: str
    labels: dict[str, str]


class PageData:
    def __init__(self, status: Status, history: History, sampler: Sampler | None) -> None:
        """Without a sampler, the history is a finished recording."""
        self._status, self._history, self._sampler = status, history, sampler
        self._bodies = Bodies(_MOST_BODY_BYTES)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/page/outline", self.outline),
            web.get("/page/alerts", self.alerts),
            web.get("/page/stream", self.stream),
            web.get("/page/experiment", self.experiment),
            # A table's worth of labels would not fit in a URL.
            web.post("/page/trends", self.trends),
        ]

    async def outline(self, _: web.Request) -> web.Response:
        return reply(outline(self._status.config, is_recording=not self._sampler))

    async def alerts(self, request: web.Request) -> web.Response:
        """Newest first: those that fire now, or with `which=all` every change that is remembered."""
        paging, judge = Paging.of(request, ["which"]), await self._judge()
        if choice(request, "which", ["firing", "all"]) == "all":
            records = await compute(lambda: self._history.alerts(judge.latest_alerts()))
        else:
            records = list(filter(is_incident, await compute(judge.latest_alerts)))
        newest = await asyncio.to_thread(heapq.nlargest, paging.end, records, sortable_time)
        return paging.reply(newest[paging.offset :], len(records))

    async def stream(self, request: web.Request) -> web.Response:
        name, metric, labels = _named(request.query, "metric", self._status.config.metrics)
        quantity = choice(request, "quantity", metric.inference.quantities) or metric.inference.quantities[0]
        judge = await self._judge()

        def gather() -> tuple[View, int, Series, list[Record]]:
            for view in judge.views():
                if view.name == name and (found := _find(view, [labels])):
                    self._history.follow(view, found[0])
                    alerts = self._alerts_on(judge, name, labels)
                    return view, found[0], self._history.series(view, [found[0]])[0], alerts
            raise RefusalError(404, "this stream has had no events yet, or has expired")

        def describe(view: View, stream: int, series: Series, alerts: list[Record]) -> Record:
            return {
                "summary": view.summaries(np.array([stream]))[0],
                "quantity": quantity,
                "band": charts.band(view, series, quantity),
                "curves": charts.belief(view, np.array([stream]), quantity),
                "alerts": alerts,
            }

        return reply(await asyncio.to_thread(describe, *await compute(gather)))

    async def trends(self, request: web.Request) -> web.Response:
        """A coarse band for each of the streams, or null."""
        shape = Annotated[list[_Stream], msgspec.Meta(max_length=100)]
        wanted: list[_Stream] = await self._bodies.decoded(request, shape, "a list of streams")
        judge = await self._judge()

        def gather() -> dict[int, tuple[View, Series]]:
            gathered: dict[int, tuple[View, Series]] = {}
            for view in judge.views():
                rows = [row for row, each in enumerate(wanted) if each.metric == view.name]
                found = _find(view, [wanted[row].labels for row in rows]) if rows else {}
                series = self._history.series(view, list(found.values()), _TREND_POINTS)
                gathered |= {rows[place]: (view, each) for place, each in zip(found, series, strict=True)}
            return gathered

        def describe(gathered: dict[int, tuple[View, Series]]) -> list[Record | None]:
            bands = {
                row: charts.band(view, series, view.metric.inference.quantities[0])
                for row, (view, series) in gathered.items()
            }
            return list(map(bands.get, range(len(wanted))))

        return reply(await asyncio.to_thread(describe, await compute(gather)))

    async def experiment(self, request: web.Request) -> web.Response:
        name, experiment, labels = _named(request.query, "experiment", self._status.config.experiments)
        judge, key, model = await self._judge(), key_of(experiment, labels), experiment.inference

        def describe() -> Record:
            if not judge.holds_test(name, key):
                raise RefusalError(404, "no subject with those labels has been counted yet")
            record, statistics = judge.experiment_record(name, key), judge.experiments[name].goal_statistics(key)
            with_data = {arm: each for arm, each in statistics.items() if each.has_evidence.all()}
            return {
                "record": record,
                "curves": curves(model, model.quantities[0], with_data, with_prior=False),
                "alerts": self._alerts_on(judge, name, labels),
            }

        return reply(await compute(describe))

    async def _judge(self) -> Judge:
        judge = await self._status.whole()
        if self._sampler:
            self._sampler.offer(judge)
        return judge

    def _alerts_on(self, judge: Judge, name: str, labels: Mapping[str, str]) -> list[Record]:
        records = self._history.alerts(judge.latest_alerts())
        # An experiment's alerts also have a label for the arm.
        own = (each for each in records if each["metric"] == name and labels.items() <= each["labels"].items())
        return heapq.nlargest(_MOST_ALERTS, own, sortable_time)


def _named(query: Mapping[str, str], kind: str, known: Mapping[str, C]) -> tuple[str, C, dict[str, str]]:
    if (name := query.get(kind, "")) not in known:
        raise RefusalError(404, f"no {kind} is called {name!r}")
    labels = labels_in(query)
    if missing := [label for label in known[name].by if label not in labels]:
        raise RefusalError(400, f"the link lacks the label {missing[0]!r}")
    return name, known[name], {label: labels[label] for label in known[name].by}


def _find(view: View, label_sets: list[dict[str, str]]) -> dict[int, int]:
    """The stream of each label set that has one. An overflow stream's key ends in a separator."""
    places = {
        key_of(view.metric, labels) + end: place
        for place, labels in enumerate(label_sets)
        for end in ("", LABEL_SEPARATOR)
    }
    return {places[key]: stream for stream, key in enumerate(view.keys) if key in places}
