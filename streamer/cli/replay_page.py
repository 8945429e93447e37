"""`streamer replay --serve`."""

import asyncio
import logging
import sys
from collections.abc import Callable, Iterable
from functools import partial

from streamer.adapters.files.replay import Replay
from streamer.adapters.http.page.recording import Recording
from streamer.adapters.http.page.routes import recorded_page
from streamer.adapters.http.server import serving
from streamer.cli.run import until_signalled, with_listen
from streamer.cli.showing import showing
from streamer.config import Config


def record_and_serve(
    config: Config, sources: Iterable[str], listen: str | None, play: Callable[[Replay], None]
) -> None:
    # The config's own address is the service's, whose senders must not reach a replay.
    recording = Recording(with_listen(config, listen or "127.0.0.1:0"), sources)
    play(recording)
    sys.stdout.flush()
    logging.getLogger("streamer").setLevel(logging.WARNING)
    status = recording.status()

    async def serve(stop: asyncio.Event) -> None:
        server = partial(serving, status, page=partial(recorded_page, recording.history))
        async with showing(status, server, may_move=False):
            await stop.wait()

    until_signalled(serve)
