"""Keeps a session going through whatever happens to the brokers."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from streamer.adapters.clock import pause
from streamer.adapters.follower import compute
from streamer.adapters.http.server import serving
from streamer.adapters.kafka.cluster import CONNECTION_ERRORS, Cluster, describe_trouble
from streamer.adapters.kafka.group import Group
from streamer.adapters.kafka.session import Session
from streamer.adapters.notify.delivery import delivering
from streamer.adapters.status import Status, UnavailableError
from streamer.adapters.store import LogGapError
from streamer.config import Config

log = logging.getLogger(__name__)

_STOP_SECONDS = 20
"""Within the 30 seconds that Kubernetes allows. The log holds everything, so giving up loses nothing."""


async def serve(config: Config, stop: asyncio.Event) -> None:
    status = Status.starting(config)
    async with serving(status), delivering(status):
        with status.watchdog.watching():
            await keep_up(status, Session.serve, stop)


async def drain(config: Config, stop: asyncio.Event) -> None:
    status = Status.starting(config)
    async with delivering(status):
        with status.watchdog.watching():
            await keep_up(status, Session.drain, stop)


async def keep_up(status: Status, work: Callable[[Session], Awaitable[None]], stop: asyncio.Event) -> None:
    asyncio.get_running_loop().set_exception_handler(_pass_over_abandoned_requests)
    working = asyncio.create_task(_persist(status, work, stop))
    stopping = asyncio.create_task(stop.wait())
    await asyncio.wait([working, stopping], return_when=asyncio.FIRST_COMPLETED)
    stopping.cancel()
    try:
        await asyncio.wait_for(working, _STOP_SECONDS)
    except TimeoutError:
        log.warning("stopped without a snapshot; the next start rebuilds the state from the log")


async def _persist(status: Status, work: Callable[[Session], Awaitable[None]], stop: asyncio.Event) -> None:
    kafka, failures, reported = status.config.kafka, 0, None
    assert kafka
    while not stop.is_set():
        try:
            async with (
                Cluster.connected(kafka) as cluster,
                Group.connected(kafka, status.config.name) as group,
                status.watched(interrupts=True),
            ):
                await work(Session(status, cluster, group, stop))
                return
        except (*CONNECTION_ERRORS, LogGapError) as error:
            if status.trouble is None:
                failures, reported = 0, None
            failures += 1
            if isinstance(error, LogGapError):
                # Another worker may have trimmed the log meanwhile, in which case it left newer snapshots.
                if failures > 2:
                    raise
                status.trouble = "restoring"
            else:
                status.trouble = describe_trouble(kafka, error)
                if status.trouble != reported:
                    log.error("%s; retrying", status.trouble)
                reported = status.trouble
        # Trying again is progress, unless the engine is what hangs.
        await compute(status.watchdog.beat)
        await pause(stop, min(0.25 * 2 ** min(failures, 5), 5))


def _pass_over_abandoned_requests(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """aiokafka lets a request run on after its caller has given up, and nobody then collects its failure."""
    if not isinstance(context.get("exception"), (*CONNECTION_ERRORS, UnavailableError)):
        loop.default_exception_handler(context)
