"""Starts and stops the embedded service."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from streamer.adapters.embedded.routes import embedded_routes
from streamer.adapters.embedded.service import Embedded
from streamer.adapters.embedded.sqlite import SqliteStore
from streamer.adapters.http.server import serving
from streamer.adapters.notify.delivery import delivering
from streamer.adapters.service.status import Status
from streamer.config import Config


@asynccontextmanager
async def opened(config: Config) -> AsyncIterator[Embedded]:
    status = Status.starting(config)
    with closing(SqliteStore(config.state_dir)) as store, status.watchdog.watching():
        service = await Embedded.restore(status, store)
        async with status.watched():
            yield service
        await service.finish()


async def serve(config: Config, stop: asyncio.Event) -> None:
    async with opened(config) as service, serving(service.status, embedded_routes(service)), delivering(service.status):
        await service.run(stop)


async def drain(config: Config, _: asyncio.Event) -> None:
    async with opened(config) as service, delivering(service.status):
        await service.drain()
