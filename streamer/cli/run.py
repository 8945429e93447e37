"""`streamer run`."""

import asyncio
import gc
import logging
import signal
from argparse import Namespace
from collections.abc import Awaitable, Callable
from importlib import import_module

from streamer.adapters.config_file import load_config
from streamer.adapters.http.guard import NEEDS_WRITE_TOKEN, is_loopback
from streamer.config import Config
from streamer.config.values import parse_address
from streamer.errors import UsageError

log = logging.getLogger(__name__)


def main(arguments: Namespace) -> None:
    config = with_listen(load_config(arguments.config), arguments.listen)
    if not (config.kafka or arguments.drain or config.write_token or is_loopback(config.listen.host)):
        log.warning("%s", NEEDS_WRITE_TOKEN)
    backend = import_module(f"streamer.adapters.{'kafka' if config.kafka else 'embedded'}.run")
    until_signalled(lambda stop: (backend.drain if arguments.drain else backend.serve)(config, stop))


def with_listen(config: Config, address: str | None) -> Config:
    try:
        return config.model_copy(update={"listen": parse_address(address)}) if address else config
    except ValueError as error:
        raise UsageError(f"{address}: {error}") from None


def until_signalled(work: Callable[[asyncio.Event], Awaitable[None]]) -> None:
    """SIGTERM and Ctrl-C set the event, and `work` ends in its own time."""

    async def run() -> None:
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
        await work(stop)

    # The cycle collector would otherwise walk every loaded module, again and again, while records are read.
    gc.freeze()
    asyncio.run(run())
