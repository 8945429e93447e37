"""Runs a courier for each receiver, beside the service."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import aiohttp

from streamer.adapters.notify.alertmanager import Alertmanager
from streamer.adapters.notify.webhook import Webhook
from streamer.adapters.service.status import Status
from streamer.adapters.tasks import beside

_TIMEOUT_SECONDS = 30


@asynccontextmanager
async def delivering(status: Status) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        for receiver in status.config.receivers:
            session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_TIMEOUT_SECONDS))
            courier = Webhook if receiver.kind == "webhook" else Alertmanager
            await stack.enter_async_context(
                beside(courier(receiver, status, await stack.enter_async_context(session)).run())
            )
        yield
