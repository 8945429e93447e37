"""`streamer send`."""

import asyncio
from argparse import Namespace
from contextlib import closing
from importlib import import_module

from streamer.adapters.config_file import load_config
from streamer.adapters.files.replay import wanted_by
from streamer.adapters.files.sending import send
from streamer.cli.inputs import Bars, files_by_source
from streamer.cli.run import with_listen
from streamer.config import Config
from streamer.errors import StreamerError


def main(arguments: Namespace) -> None:
    config = with_listen(load_config(arguments.config), arguments.to)
    if left_out := asyncio.run(_send_all(config, files_by_source(config, arguments.files))):
        raise StreamerError(f"{left_out:,} rows were not sent")


async def _send_all(config: Config, files: dict[str, list[str]]) -> int:
    backend, left_out = import_module(f"streamer.adapters.{'kafka' if config.kafka else 'embedded'}.sender"), 0
    async with backend.connected(config) as sender:
        for source, names in files.items():
            with closing(Bars()) as bars:
                chunks = bars.read(names, wanted_by(config, source, keep_other_columns=True))
                sent = await send(config, source, chunks, sender, bars.reporter(f"sending to {source}"))
            print(f"{source}: sent {sent.events:,} events")
            left_out += sent.left_out
    return left_out
