"""`streamer replay`."""

import json
import logging
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing

import msgspec

from streamer.adapters.config_file import load_config
from streamer.adapters.files.lookalikes import noting_lookalikes
from streamer.adapters.files.replay import Replay, wanted_by
from streamer.cli.inputs import Bars, files_by_source
from streamer.cli.tables import print_tables
from streamer.config import Config
from streamer.engine.judge.records import Record
from streamer.errors import StreamerError, UsageError

log = logging.getLogger(__name__)


def main(arguments: Namespace) -> None:
    config = load_config(arguments.config)
    files = files_by_source(config, arguments.files)
    if arguments.listen and not arguments.serve:
        raise UsageError("--listen is for --serve")
    if not arguments.serve:
        return _print(config, Replay(config, files), files, as_json=arguments.json)
    # The server takes a while to load, and a plain replay should not wait for it.
    from streamer.cli.replay_page import record_and_serve

    return record_and_serve(
        config, files, arguments.listen, lambda replay: _print(config, replay, files, as_json=arguments.json)
    )


def _print(config: Config, replay: Replay, files: dict[str, list[str]], *, as_json: bool) -> None:
    # Lines that are printed as they come would tear a bar on the same terminal.
    with closing(Bars(is_wanted=not (as_json and sys.stdout.isatty()))) as bars:
        records = _records(config, replay, files, bars)
        if as_json:
            encode = _escaped if sys.stdout.isatty() else msgspec.json.encode
            sys.stdout.buffer.writelines(encode(record) + b"\n" for record in records)
        else:
            print_tables(config, records)
    if replay.refused_experiments:
        raise StreamerError(f"no result for {', '.join(replay.refused_experiments)}")


def _escaped(record: Record) -> bytes:
    r"""In ASCII, since JSON lets some of a terminal's controls through.

    >>> _escaped({"label": "\x9b2J"})
    b'{"label": "\\u009b2J"}'
    """
    return json.dumps(msgspec.json.decode(msgspec.json.encode(record))).encode()


def _records(config: Config, replay: Replay, files: dict[str, list[str]], bars: Bars) -> Iterator[Record]:
    for source, names in files.items():
        yield from replay.run(source, bars.read(names, wanted_by(config, source)), bars.reporter(f"judging {source}"))
        bars.close()
        counters = replay.counters[source]
        events, rejected, late = (f"{count:,}" for count in (counters.events, counters.rejected, counters.late))
        log.info("%s: %s events, %s rejected; %s would be late live", source, events, rejected, late)
    yield from noting_lookalikes(replay.summaries())
