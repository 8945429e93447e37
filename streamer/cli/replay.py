"""`streamer replay`."""

import logging
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing

import msgspec

from streamer.adapters.config_file import load_config
from streamer.adapters.files.replay import Replay, wanted_by
from streamer.cli.inputs import Bars, files_by_source
from streamer.cli.tables import print_tables
from streamer.config import Config
from streamer.engine.judge.records import Record
from streamer.errors import StreamerError

log = logging.getLogger(__name__)


def main(arguments: Namespace) -> None:
    config = load_config(arguments.config)
    files = files_by_source(config, arguments.files)
    replay = Replay(config, files)
    # Lines that are printed as they come would tear a bar on the same terminal.
    with closing(Bars(is_wanted=not (arguments.json and sys.stdout.isatty()))) as bars:
        records = _records(config, replay, files, bars)
        if arguments.json:
            sys.stdout.buffer.writelines(msgspec.json.encode(record) + b"\n" for record in records)
        else:
            print_tables(config, records)
    if replay.refused_experiments:
        raise StreamerError(f"no result for {', '.join(replay.refused_experiments)}")


def _records(config: Config, replay: Replay, files: dict[str, list[str]], bars: Bars) -> Iterator[Record]:
    for source, names in files.items():
        yield from replay.run(source, bars.read(names, wanted_by(config, source)), bars.reporter(f"judging {source}"))
        bars.close()
        counters = replay.counters[source]
        events, rejected, late = (f"{count:,}" for count in (counters.events, counters.rejected, counters.late))
        log.info("%s: %s events, %s rejected; %s would be late live", source, events, rejected, late)
    yield from replay.summaries()
