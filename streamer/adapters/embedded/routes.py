"""The routes that only the embedded service has: events in, and the records that Kafka would hold."""

import sqlite3
from typing import Literal

from aiohttp import web
from aiohttp.typedefs import Handler

from streamer.adapters.embedded.service import Embedded
from streamer.adapters.http.bodies import MAX_EVENTS_BYTES, Bodies
from streamer.adapters.http.guard import EVENTS
from streamer.adapters.http.replies import Paging, RefusalError, reply

MAX_LINES = 2_000_000
"""A line takes memory however short it is."""


def embedded_routes(service: Embedded) -> list[web.RouteDef]:
    bodies = Bodies(MAX_EVENTS_BYTES)

    async def take_events(request: web.Request) -> web.Response:
        source = request.match_info["source"]
        if source not in service.status.feeds:
            raise RefusalError(404, f"nothing reads a source {source!r}; use {', '.join(service.status.feeds)}")
        try:
            async with bodies.read(request) as body:
                if body.count(b"\n") > MAX_LINES:
                    raise RefusalError(413, f"a request may hold at most {MAX_LINES:,} lines; split it")
                return reply(await service.take(source, body))
        except sqlite3.Error as error:
            raise RefusalError(503, f"nothing was counted, because the state file cannot be written: {error}") from None

    def history(kind: Literal["alert", "rejected"]) -> Handler:
        async def page(request: web.Request) -> web.Response:
            paging = Paging.of(request)
            return paging.reply(*await service.store.published(kind, paging.offset, paging.limit))

        return page

    async def rejected_event(request: web.Request) -> web.Response:
        event = await service.store.rejected_event(request.match_info["position"])
        if event is None:
            raise RefusalError(404, "no rejected event is kept at that position")
        return web.Response(body=event, content_type="application/octet-stream")

    return [
        web.post(EVENTS, take_events),
        web.get("/api/v1/alerts/history", history("alert")),
        web.get("/api/v1/rejected", history("rejected")),
        web.get("/api/v1/rejected/{position:.+}", rejected_event),
    ]
