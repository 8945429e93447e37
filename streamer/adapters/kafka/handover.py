"""Brings a worker's shards into line with its share, while those that it keeps go on alerting."""

import asyncio
from collections.abc import Sequence

from streamer.adapters.service.status import Status
from streamer.adapters.service.worker import Worker


class Handover:
    def __init__(self, status: Status, worker: Worker) -> None:
        self._status, self._worker = status, worker
        self._task: asyncio.Task[None] | None = None

    async def advance(self, share: Sequence[int]) -> bool:
        """Call it between rounds. Returns whether shards were gained."""
        worker, restoring = self._worker, self._status.restoring
        if lost := {*worker.judge.shards} - {*share}:
            await worker.give_up(lost)
        wanted = [shard for shard in share if shard not in worker.judge.shards]
        if restoring and restoring[1] != wanted:
            await self.aclose()
        elif restoring and self._task and self._task.done():
            await self._task
            await worker.take_over(restoring[0])
            self._status.restoring = self._task = None
            return True
        if wanted and not self._task:
            newcomer = Worker(worker.config, worker.store, worker.watchdog)
            self._status.restoring, self._task = (newcomer, wanted), asyncio.create_task(newcomer.restore(wanted))
        return False

    async def aclose(self) -> None:
        """A restore that is abandoned has stored nothing, so the next holder does the same work."""
        task, self._task, self._status.restoring = self._task, None, None
        if task:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
