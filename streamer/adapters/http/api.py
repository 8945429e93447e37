"""The routes that report on the service."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from streamer.adapters.http.experiments import ExperimentApi
from streamer.adapters.http.prometheus import exposition
from streamer.adapters.http.replies import LABEL, Paging, RefusalError, judge_of, label_filters, matches, reply
from streamer.adapters.status import Status
from streamer.adapters.worker import compute, experiment_records
from streamer.arrays import Ints
from streamer.engine.judge.judge import alert_order
from streamer.engine.judge.records import Record, labels_of
from streamer.engine.judge.view import View
from streamer.times import format_time


class Api:
    def __init__(self, status: Status) -> None:
        self._status = status
        self._filters = [
            "metric",
            *label_filters([*status.config.metrics.values(), *status.config.experiments.values()]),
        ]

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/", self.index),
            web.get("/healthz", self.health),
            web.get("/readyz", self.readiness),
            web.get("/metrics", self.metrics),
            web.get("/api/v1/streams", self.streams),
            web.get("/api/v1/alerts", self.alerts),
            web.get("/api/v1/sources", self.sources),
            *ExperimentApi(self._status).routes(),
        ]

    async def index(self, _: web.Request) -> web.Response:
        return reply({"name": self._status.config.name, "paths": [route.path for route in self.routes()[1:]]})

    async def health(self, _: web.Request) -> web.Response:
        return reply({"status": "ok"})

    async def readiness(self, _: web.Request) -> web.Response:
        if self._status.trouble:
            raise RefusalError(503, self._status.trouble)
        return reply({"status": "ready"})

    async def metrics(self, request: web.Request) -> web.StreamResponse:
        worker = self._status.worker
        views, held = await compute(lambda: (worker.judge.views(), set(worker.pager.held))) if worker else ([], set())
        tests = await experiment_records(worker.judge, await compute(worker.judge.tests)) if worker else []
        clocks = worker.judge.clocks if worker and worker.judge.reports_on_sources else {}
        pieces = exposition(views, tests, {name: clocks[name] for name in self._status.feeds if name in clocks}, held)
        response = web.StreamResponse(headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
        with suppress(ConnectionError):
            await response.prepare(request)
            while piece := await asyncio.to_thread(next, pieces, b""):
                await response.write(piece)
        return response

    async def streams(self, request: web.Request) -> web.Response:
        paging = Paging.of(request, self._filters)
        views = await compute(judge_of(self._status).views)
        return paging.reply(*await asyncio.to_thread(_page_of_streams, views, request.query, paging))

    async def alerts(self, request: web.Request) -> web.Response:
        paging = Paging.of(request, [*self._filters, "alert", "state"])
        records = [
            record for record in await compute(judge_of(self._status).latest_alerts) if matches(record, request.query)
        ]
        records.sort(key=lambda record: (record["state"] == "firing", alert_order(record)), reverse=True)
        return paging.reply(records[paging.offset : paging.end], len(records))

    async def sources(self, request: web.Request) -> web.Response:
        paging, clocks = Paging.of(request), judge_of(self._status).clocks
        records = [
            {
                "source": name,
                "events": clock.counters.events,
                "rejected_events": clock.counters.rejected,
                "late_events": clock.counters.late,
                "lost_events": clock.counters.lost,
                "watermark": None if clock.time is None else format_time(clock.time),
                "absent_fields": list(map(str, feed.fold.reader.absent_fields)),
            }
            for name, feed in self._status.feeds.items()
            for clock in [clocks[name]]
        ]
        return paging.reply(records[paging.offset : paging.end], len(records))


def _page_of_streams(views: list[View], query: Mapping[str, str], paging: Paging) -> tuple[list[Record], int]:
    items: list[Record] = []
    total = 0
    for view in views:
        streams = _matching_streams(view, query)
        items += view.summaries(streams[max(paging.offset - total, 0) : max(paging.end - total, 0)])
        total += len(streams)
    return items, total


def _matching_streams(view: View, query: Mapping[str, str]) -> Ints:
    if query.get("metric", view.name) != view.name:
        return np.zeros(0, np.int64)
    streams = view.in_label_order()
    if not any(name.startswith(LABEL) for name in query):
        return streams
    named = ({"metric": view.name, "labels": labels_of(view.metric, view.keys[each])} for each in streams.tolist())
    return streams.compress([matches(record, query) for record in named])
