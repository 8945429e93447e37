"""Notices when the brokers have been out of reach."""

import time

from streamer.adapters.clock import now
from streamer.times import SECOND

_LONGEST_WAIT = 5 * SECOND


class Contact:
    """Producers may have been cut off as well, so what is missing from that time says nothing about their traffic."""

    def __init__(self) -> None:
        self._last: tuple[int, int] | None = None
        self._outage: tuple[int, int] | None = None

    def made(self) -> tuple[int, int] | None:
        """Call it whenever the brokers have answered. Returns the times of an outage that has yet to be `noted`."""
        wall, busy = now(), time.process_time_ns() // 1000
        if self._last and (wall - self._last[0]) - (busy - self._last[1]) > _LONGEST_WAIT:
            self._outage = (self._outage or self._last)[0], wall
        self._last = wall, busy
        return self._outage

    def noted(self) -> None:
        self._outage = None
