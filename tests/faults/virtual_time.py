"""An event loop with no threads, whose clock jumps to the next timer, so that a run depends on its seed alone."""

import asyncio
import selectors
from types import SimpleNamespace

EPOCH = 1_800_000_000


class _Jump(selectors.SelectSelector):
    seconds = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "every task waits for ever"
        self.seconds += timeout
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._jump = _Jump()
        super().__init__(self._jump)

    def time(self):
        return self._jump.seconds

    def run_in_executor(self, executor, work, *arguments):
        async def inline():
            return work(*arguments)

        return self.create_task(inline())

    def as_time_module(self):
        return SimpleNamespace(
            time_ns=lambda: int((EPOCH + self.time()) * 1e9),
            monotonic_ns=lambda: int((1 + self.time()) * 1e9),
            process_time_ns=lambda: 0,
        )
