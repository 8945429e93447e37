"""The page's routes. Those under /page/ are no public API."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from streamer.adapters.http.page.data import PageData
from streamer.adapters.http.page.files import file_routes
from streamer.adapters.http.page.history import LIVE, History
from streamer.adapters.http.page.sampler import Sampler
from streamer.adapters.service.status import Status
from streamer.adapters.tasks import beside


@asynccontextmanager
async def page(status: Status) -> AsyncIterator[list[web.RouteDef]]:
    history = History(LIVE)
    sampler = Sampler(status, history)
    async with beside(sampler.run()):
        yield [*file_routes(), *PageData(status, history, sampler).routes()]


@asynccontextmanager
async def recorded_page(history: History, status: Status) -> AsyncIterator[list[web.RouteDef]]:
    yield [*file_routes(), *PageData(status, history, None).routes()]
