"""The page's routes. Those under /page/ are no public API."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from streamer.adapters.http.page.files import file_routes
from streamer.adapters.status import Status


@asynccontextmanager
async def page(status: Status) -> AsyncIterator[list[web.RouteDef]]:
    yield file_routes()
