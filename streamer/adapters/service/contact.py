"""Notices when the service has been cut off from its events, or frozen."""

import time

from streamer.adapters.clock import now
from streamer.times import SECOND

_LONGEST_WAIT, _LOST_AFTER = 5 * SECOND, 15 * SECOND


class Contact:
    """Producers may have been cut off as well, so what is missing from that time says nothing about their traffic."""

    def __init__(self) -> None:
        self._last: tuple[int, int] | None = None
        self._outage: tuple[int, int] | None = None

    def made(self) -> tuple[int, int] | None:
        """Call it whenever events could have come. Returns the times of an outage that has yet to be `noted`."""
        wall, busy = now(), time.process_time_ns() // 1000
        if self._last and (wall - self._last[0]) - (busy - self._last[1]) > _LONGEST_WAIT:
            self._outage = (self._outage or self._last)[0], wall
        self._last = wall, busy
        return self._outage

    def missed(self) -> None:
        """An outage may have begun before the first contact."""
        self._last = self._last or (now(), time.process_time_ns() // 1000)

    @property
    def is_lost(self) -> bool:
        return self._last is not None and now() - self._last[0] > _LOST_AFTER

    def noted(self) -> None:
        self._outage = None
