"""Lets any worker answer for the whole service, by rebuilding it from the snapshots and the log while people ask."""

import asyncio
from contextlib import suppress

from streamer.adapters.clock import monotonic
from streamer.adapters.kafka.connection import CONNECTION_ERRORS
from streamer.adapters.service.follower import Follower
from streamer.adapters.service.status import Status, UnavailableError
from streamer.adapters.service.store import LogGapError, Store
from streamer.engine.judge.judge import Judge
from streamer.times import MINUTE

KEPT_FOR = 5 * MINUTE


class Mirror:
    def __init__(self, status: Status, store: Store) -> None:
        self._status, self._store = status, store
        self._follower: Follower | None = None
        self._update: asyncio.Task[Judge] | None = None
        self._used_at = 0

    async def whole(self) -> Judge:
        worker = self._status.worker
        if worker and len(worker.judge.shards) == worker.config.shards:
            self._follower = self._update = None
            return worker.judge
        if self._status.trouble and not self._follower:
            raise UnavailableError(self._status.trouble)
        self._used_at = monotonic()
        if not self._update or self._update.done():
            self._update = asyncio.create_task(self._catch_up())
        # Callers share one update, which goes on if one of them hangs up.
        return await asyncio.shield(self._update)

    def forget_if_unused(self) -> None:
        if monotonic() - self._used_at > KEPT_FOR:
            self._follower = self._update = None

    async def _catch_up(self) -> Judge:
        try:
            if follower := self._follower:
                with suppress(LogGapError):
                    await follower.follow()
                    return follower.judge
            self._follower, follower = None, Follower(self._status.config, self._store)
            await follower.restore(range(follower.config.shards))
        except (*CONNECTION_ERRORS, LogGapError) as error:
            raise UnavailableError(
                f"cannot read the other workers' state ({type(error).__name__}); try again"
            ) from None
        self._follower = follower
        return follower.judge
