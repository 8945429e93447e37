"""Notices a worker that has stopped making progress."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from streamer.adapters.clock import now
from streamer.times import SECOND

log = logging.getLogger(__name__)

NOT_READY_AFTER, RECONNECT_AFTER, UNHEALTHY_AFTER, EXIT_AFTER = 15, 45, 60, 120
"""Seconds without progress."""
TICK_SECONDS = 1.0
_FREEZE = 3 * SECOND


class Watchdog:
    """It counts its own ticks, so time for which the whole process was frozen is not held against the worker."""

    def __init__(self) -> None:
        self.silent_seconds = 0
        self._ticked_at: int | None = None
        self._last_freeze = 0, 0

    def beat(self) -> None:
        self.silent_seconds = 0

    def was_frozen(self, start: int, end: int) -> bool:
        """For most of that time."""
        freezes = [self._last_freeze, (self._ticked_at or end, end)]
        return any(min(until, end) - max(since, start) > (end - start) / 2 for since, until in freezes)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """From a thread of its own, since the event loop may be what is stuck."""
        is_over = threading.Event()
        threading.Thread(target=self._watch, args=[is_over], name="watchdog", daemon=True).start()
        try:
            yield
        finally:
            is_over.set()

    def _watch(self, is_over: threading.Event) -> None:
        self._ticked_at = now()
        while not is_over.wait(TICK_SECONDS):
            if now() - self._ticked_at > _FREEZE:
                self._last_freeze = self._ticked_at, now()
            self._ticked_at = now()
            self.silent_seconds += 1
            if self.silent_seconds >= EXIT_AFTER:
                log.error("no progress for %d s, so this worker exits; nothing is lost, start it again", EXIT_AFTER)
                # An orderly exit would wait for the thread that is stuck.
                os._exit(1)
