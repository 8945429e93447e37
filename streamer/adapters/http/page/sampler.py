"""Feeds the history while the service runs."""

import asyncio
import time

from streamer.adapters.http.page.history import History
from streamer.adapters.service.follower import compute
from streamer.adapters.service.status import Status
from streamer.engine.judge.judge import Judge

_EVERY_SECONDS = 1.0
_CORE_SHARE = 0.01
_OFFER_SECONDS = 15
"""Longer than an open page rests between requests."""


class Sampler:
    def __init__(self, status: Status, history: History) -> None:
        self._status, self._history = status, history
        self._offered: Judge | None = None
        self._offered_at = 0.0

    def offer(self, whole: Judge) -> None:
        """The next samples are of all shards. Asking for them here would keep a copy of the whole state alive."""
        self._offered, self._offered_at = whole, time.monotonic()

    async def run(self) -> None:
        while True:
            cost = await compute(self._sample)
            await asyncio.sleep(max(_EVERY_SECONDS, cost / _CORE_SHARE))

    def _sample(self) -> float:
        started, worker = time.thread_time(), self._status.worker
        if time.monotonic() - self._offered_at > _OFFER_SECONDS:
            self._offered = None
        if judge := self._offered or (worker.judge if worker else None):
            self._history.sample(judge)
            self._history.watch_alerts(judge.latest_alerts())
        return time.thread_time() - started
