"""Feeds the history while the service runs."""

import asyncio
import time

from streamer.adapters.follower import compute
from streamer.adapters.http.page.history import History
from streamer.adapters.status import Status
from streamer.engine.judge.judge import Judge

_EVERY_SECONDS = 1.0
_CORE_SHARE = 0.01


class Sampler:
    def __init__(self, status: Status, history: History) -> None:
        self._status, self._history = status, history
        self._offered: Judge | None = None

    def offer(self, whole: Judge) -> None:
        """The next sample is of all shards. Asking for them here would keep a copy of the whole state alive."""
        self._offered = whole

    async def run(self) -> None:
        while True:
            cost = await compute(self._sample)
            await asyncio.sleep(max(_EVERY_SECONDS, cost / _CORE_SHARE))

    def _sample(self) -> float:
        started, worker = time.thread_time(), self._status.worker
        judge, self._offered = self._offered or (worker.judge if worker else None), None
        if judge:
            self._history.sample(judge)
            self._history.watch_alerts(judge.latest_alerts())
        return time.thread_time() - started
