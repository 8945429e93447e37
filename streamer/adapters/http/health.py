"""The routes that report on one worker: its probes, its status and its series."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from streamer.adapters.http.prometheus import Exporter, Scrape
from streamer.adapters.http.replies import reply
from streamer.adapters.service.follower import compute, experiment_records
from streamer.adapters.service.status import Status
from streamer.engine.judge.records import Record

_STUCK = "the worker is making no progress"


class HealthApi:
    def __init__(self, status: Status) -> None:
        self._status, self._version = status, version("bayes-streamer")
        self._exporter = Exporter()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/healthz", self.health),
            web.get("/readyz", self.readiness),
            web.get("/metrics", self.metrics),
            web.get("/api/v1/status", self.report),
        ]

    async def health(self, _: web.Request) -> web.Response:
        return reply({"error": _STUCK}, 503) if self._status.vitals().is_stuck else reply({"status": "ok"})

    async def readiness(self, _: web.Request) -> web.Response:
        trouble, vitals = self._condition()
        return reply({"error": trouble} | vitals, 503) if trouble else reply({"status": "ready"} | vitals)

    async def report(self, _: web.Request) -> web.Response:
        config, (trouble, vitals) = self._status.config, self._condition()
        about = {"name": config.name, "version": self._version, "url": self._status.url, "shards": config.shards}
        return reply(about | {"is_ready": not trouble, "trouble": trouble} | vitals)

    async def metrics(self, request: web.Request) -> web.StreamResponse:
        pieces = self._exporter.pieces(await self._scrape())
        response = web.StreamResponse(headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
        with suppress(ConnectionError):
            await response.prepare(request)
            while piece := await asyncio.to_thread(next, pieces, b""):
                await response.write(piece)
        return response

    async def _scrape(self) -> Scrape:
        status, worker = self._status, self._status.worker
        config, vitals = status.config, status.vitals()
        is_ready = not (status.trouble or vitals.is_stuck)
        if not worker:
            return Scrape(config, is_ready, vitals, [], {}, {}, ())
        judge, tests = worker.judge, defaultdict(list)
        views, held = await compute(lambda: (judge.views(), set(worker.pager.held)))
        for record in await experiment_records(judge, await compute(judge.tests)):
            tests[record["experiment"]].append(record)
        clocks = {
            name: judge.clocks[name] for name in status.feeds if judge.reports_on_sources and name in judge.clocks
        }
        return Scrape(config, is_ready, vitals, views, tests, clocks, held)

    def _condition(self) -> tuple[str | None, Record]:
        vitals = self._status.vitals()
        return _STUCK if vitals.is_stuck else self._status.trouble, asdict(vitals)
