"""The wall clock, and waiting on it."""

import asyncio
import time
from contextlib import suppress


def now() -> int:
    return time.time_ns() // 1000


def monotonic() -> int:
    return time.monotonic_ns() // 1000


async def pause(stop: asyncio.Event, seconds: float) -> None:
    """Sleeps, but no longer than until `stop` is set."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await stop.wait()
