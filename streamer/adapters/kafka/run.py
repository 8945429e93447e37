"""Keeps a session going through whatever happens to the brokers."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable

from streamer.adapters.clock import pause
from streamer.adapters.http.server import serving
from streamer.adapters.kafka.cluster import Cluster
from streamer.adapters.kafka.connection import (
    CONNECTION_ERRORS,
    describe_trouble,
    is_lasting,
    pass_over_abandoned_requests,
)
from streamer.adapters.kafka.group import Group
from streamer.adapters.kafka.session import Session
from streamer.adapters.notify.delivery import delivering
from streamer.adapters.service.follower import compute
from streamer.adapters.service.status import Status, UnavailableError
from streamer.adapters.service.store import LogGapError
from streamer.config import Config
from streamer.errors import StreamerError

log = logging.getLogger(__name__)

_STOP_SECONDS = 20
"""Within the 30 seconds that Kubernetes allows. The log holds everything, so giving up loses nothing."""
_ATTEMPTS = 3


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
    pass_over_abandoned_requests(UnavailableError)
    working = asyncio.create_task(_persist(status, work, stop))
    stopping = asyncio.create_task(stop.wait())
    await asyncio.wait([working, stopping], return_when=asyncio.FIRST_COMPLETED)
    stopping.cancel()
    try:
        await asyncio.wait_for(working, _STOP_SECONDS)
    except TimeoutError:
        log.warning("stopped before its last snapshot or summaries were out; the next start makes up for that")


async def _persist(status: Status, work: Callable[[Session], Awaitable[None]], stop: asyncio.Event) -> None:
    kafka, failures, reported = status.config.kafka, 0, None
    assert kafka
    is_draining, has_been_ready = work is Session.drain, False
    gaps: Counter[str] = Counter()
    while not stop.is_set():
        session = None
        try:
            async with (
                Cluster.connected(kafka, is_patient=not is_draining) as cluster,
                Group.connected(kafka, status.config.name) as group,
                status.watched(interrupts=True),
            ):
                await work(session := Session(status, cluster, group, stop))
                return
        except LogGapError as error:
            if session and session.has_been_ready:
                gaps.clear()
            # Another worker may have trimmed the log meanwhile, in which case it left newer snapshots.
            gaps[str(error)] += 1
            if gaps[str(error)] >= _ATTEMPTS:
                raise
            status.trouble = "restoring"
        except CONNECTION_ERRORS as error:
            if session and session.has_been_ready:
                failures, reported, has_been_ready = 0, None, True
            failures += 1
            for feed in status.feeds.values():
                feed.contact.missed()
            status.trouble = describe_trouble(kafka, error)
            # A service that has worked waits for a password or an ACL to be put right.
            is_hopeless = is_lasting(error) and (is_draining or not has_been_ready)
            if is_hopeless or (is_draining and failures >= _ATTEMPTS):
                raise StreamerError(status.trouble) from None
            if status.trouble != reported:
                log.error("%s; retrying", status.trouble)
            reported = status.trouble
        # Trying again is progress, unless the engine is what hangs.
        await compute(status.watchdog.beat)
        await pause(stop, min(0.25 * 2 ** min(failures, 5), 5))
