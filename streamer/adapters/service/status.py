"""What the HTTP side sees of a running service, on Kafka or embedded."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from streamer.adapters.clock import monotonic
from streamer.adapters.service import watchdog
from streamer.adapters.service.feed import Feed
from streamer.adapters.service.watchdog import Watchdog
from streamer.adapters.service.worker import Worker
from streamer.adapters.tasks import beside
from streamer.config import Config
from streamer.engine.judge.judge import Judge
from streamer.times import SECOND

log = logging.getLogger(__name__)


class UnavailableError(Exception):
    """The service cannot answer just now."""


@dataclass(frozen=True)
class Vitals:
    """How one worker is doing."""

    is_stuck: bool
    shards_held: int
    shards_restoring: int
    restore_progress: float
    """From 0 to 1, which it is whenever nothing is being restored."""
    snapshot_age_seconds: float | None
    lag_events: dict[str, int]
    """Of each source, over all workers."""
    undelivered_alerts: int


@dataclass
class Status:
    """`config` and `feeds` are replaced when another worker starts with other metrics, so keep no copy of them."""

    config: Config
    feeds: dict[str, Feed]
    worker: Worker | None = None
    trouble: str | None = "starting"
    """Why the service is not ready."""
    url: str | None = None
    """Where people reach its page."""
    lag_events: dict[str, int] = field(default_factory=dict)
    restoring: tuple[Worker, list[int]] | None = None
    """The shards that are being restored, and by whom."""
    look_further: Callable[[], Awaitable[Judge]] | None = None
    watchdog: Watchdog = field(default_factory=Watchdog)

    @classmethod
    def starting(cls, config: Config) -> "Status":
        return cls(config, _feeds(config), url=config.public_url)

    async def employ(self, worker: Worker) -> None:
        """A process puts its config in the log once, so that a reconnection cannot undo a later one."""
        if not self.worker:
            await worker.define(self.config)
        self.worker = worker
        self.follow_config()

    def follow_config(self) -> None:
        if self.worker and self.worker.config.definitions != self.config.definitions:
            log.info("going by the sources, metrics and experiments of a worker that started later")
            self.config, self.feeds = self.worker.config, _feeds(self.worker.config)

    async def whole(self) -> Judge:
        """A judge that holds every shard. Read it through `compute`."""
        if self.look_further:
            return await self.look_further()
        if not self.worker or len(self.worker.judge.shards) < self.config.shards:
            raise UnavailableError(self.trouble or "starting")
        return self.worker.judge

    def vitals(self) -> Vitals:
        worker = self.worker
        held = len(worker.judge.shards) if worker else 0
        return Vitals(
            self.watchdog.silent_seconds >= watchdog.UNHEALTHY_AFTER,
            held,
            len(self.restoring[1]) if self.restoring else 0,
            self.restoring[0].progress if self.restoring else 1.0,
            (monotonic() - worker.saved_at) / SECOND if worker and held else None,
            {source: self.lag_events.get(source, 0) for source in self.feeds},
            sum(map(len, worker.pager.queues.values())) if worker else 0,
        )

    @asynccontextmanager
    async def watched(self, *, interrupts: bool = False) -> AsyncIterator[None]:
        """Work that stalls is not ready. With `interrupts`, it later ends in a TimeoutError."""

        async def watch(deadline: asyncio.Timeout) -> None:
            while True:
                await asyncio.sleep(watchdog.TICK_SECONDS)
                if self.watchdog.silent_seconds >= watchdog.NOT_READY_AFTER:
                    self.trouble = self.trouble or "it has stopped making progress"
                if interrupts and self.watchdog.silent_seconds >= watchdog.RECONNECT_AFTER:
                    deadline.reschedule(0)
                    return

        async with asyncio.timeout(None) as deadline, beside(watch(deadline)):
            yield


def _feeds(config: Config) -> dict[str, Feed]:
    return {source: Feed(config, source) for source in config.used_sources}
