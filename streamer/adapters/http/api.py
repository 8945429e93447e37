"""The routes that report on the whole service."""

import asyncio
from collections.abc import Mapping

from aiohttp import web

from streamer.adapters.http.catalogue import SORTS, Catalogue, Search
from streamer.adapters.http.replies import Paging, RefusalError, choice, label_filters, labels_in, matches
from streamer.adapters.service.follower import compute
from streamer.adapters.service.status import Status
from streamer.engine.judge.judge import Judge, alert_order
from streamer.engine.judge.records import Record
from streamer.times import format_time

MAX_SEARCH = 200


class Api:
    def __init__(self, status: Status) -> None:
        self._status, self._catalogue = status, Catalogue()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/v1/streams", self.streams),
            web.get("/api/v1/alerts", self.alerts),
            web.get("/api/v1/sources", self.sources),
            web.get("/api/v1/rejected", self.rejections),
        ]

    async def streams(self, request: web.Request) -> web.Response:
        paging, query = Paging.of(request, [*self._filters(), "q", "sort"]), request.query
        if len(query.get("q", "")) > MAX_SEARCH:
            raise RefusalError(400, f"q may have at most {MAX_SEARCH} characters")
        search = Search(
            query.get("metric"), labels_in(query), query.get("q", ""), choice(request, "sort", SORTS) or "name"
        )
        views = await compute((await self._status.whole()).views)
        rows = slice(paging.offset, paging.end)
        return paging.reply(*await asyncio.to_thread(self._catalogue.page, views, search, rows))

    async def alerts(self, request: web.Request) -> web.Response:
        paging = Paging.of(request, [*self._filters(), "alert", "state"])
        choice(request, "state", ["firing", "resolved"])
        records = await compute((await self._status.whole()).latest_alerts)
        return paging.reply_from(await asyncio.to_thread(_firing_first, records, request.query))

    async def sources(self, request: web.Request) -> web.Response:
        paging, judge = Paging.of(request), await self._any_judge()
        lag = self._status.vitals().lag_events
        return paging.reply_from(await compute(lambda: self._sources(judge, lag)))

    async def rejections(self, request: web.Request) -> web.Response:
        paging, judge = Paging.of(request), await self._any_judge()
        if not await compute(lambda: judge.reports_on_sources):
            judge = await self._status.whole()
        return paging.reply_from(await compute(lambda: list(reversed(judge.recent_rejections))))

    async def _any_judge(self) -> Judge:
        """For what every worker knows of the sources. Asking for the whole may restore every shard."""
        return self._status.worker.judge if self._status.worker else await self._status.whole()

    def _filters(self) -> list[str]:
        config = self._status.config
        return ["metric", *label_filters([*config.metrics.values(), *config.experiments.values()])]

    def _sources(self, judge: Judge, lag: Mapping[str, int]) -> list[Record]:
        return [
            {
                "source": name,
                "events": clock.counters.events,
                "rejected_events": clock.counters.rejected,
                "late_events": clock.counters.late,
                "lost_events": clock.counters.lost,
                "lag_events": lag.get(name, 0),
                "watermark": None if clock.time is None else format_time(clock.time),
                "absent_fields": list(map(str, feed.fold.reader.absent_fields)),
            }
            for name, feed in self._status.feeds.items()
            if (clock := judge.clocks.get(name))
        ]


def _firing_first(records: list[Record], query: Mapping[str, str]) -> list[Record]:
    found = (record for record in records if matches(record, query))
    return sorted(found, key=lambda record: (record["state"] == "firing", alert_order(record)), reverse=True)
