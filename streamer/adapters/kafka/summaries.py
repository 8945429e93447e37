"""Publishes the streams' latest summaries, paced by the wall clock."""

import asyncio
from collections.abc import Callable

import numpy as np

from streamer.adapters.clock import monotonic
from streamer.adapters.kafka.store import KafkaStore
from streamer.adapters.service.follower import compute, experiment_records
from streamer.adapters.service.worker import Worker
from streamer.times import MINUTE, SECOND

ALL_EVERY = 5 * MINUTE
_TIME_SHARE = 0.25
"""With very many streams, summaries come less often rather than take more than this of the time."""
_STREAMS_AT_ONCE = 1000


class Summaries:
    def __init__(self, worker: Worker, store: KafkaStore) -> None:
        self._worker, self._store = worker, store
        self._published_up_to: dict[str, int] = {}
        self._tests_published_at: dict[tuple[str, str], int | None] = {}

    async def keep_publishing(self) -> None:
        all_at, every, cost = monotonic(), self._worker.config.summary_every, 0
        while True:
            await asyncio.sleep((max(every, cost / _TIME_SHARE) - cost) / SECOND)
            started = monotonic()
            if started - all_at >= ALL_EVERY:
                all_at = started
                self.forget_published()
            await self.publish_changed()
            cost = monotonic() - started

    def forget_published(self) -> None:
        self._published_up_to, self._tests_published_at = {}, {}

    async def publish_changed(self, on_progress: Callable[[], None] = lambda: None) -> None:
        # A hand-over in the meantime replaces both.
        published_up_to, tests_published_at = self._published_up_to, self._tests_published_at
        self._store.forget_tombstones()
        for view in await compute(self._worker.judge.views):
            streams = np.flatnonzero(view.changed_at > published_up_to.get(view.name, -np.inf))
            for start in range(0, len(streams), _STREAMS_AT_ONCE):
                records = await asyncio.to_thread(view.summaries, streams[start : start + _STREAMS_AT_ONCE])
                await self._store.publish(records)
                on_progress()
            published_up_to[view.name] = view.time
        changes = await compute(self._changes_of_tests)
        tests = [test for test, time in changes.items() if tests_published_at.get(test, "never") != time]
        await self._store.publish(await experiment_records(self._worker.judge, tests))
        tests_published_at.clear()
        tests_published_at |= changes

    def _changes_of_tests(self) -> dict[tuple[str, str], int | None]:
        judge = self._worker.judge
        return {(name, key): judge.experiments[name].changed_at.get(key) for name, key in judge.tests()}
