"""Parses the command line, and turns failures into messages and exit statuses."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from streamer.cli.process import set_up_process
from streamer.errors import StreamerError, UsageError

log = logging.getLogger(__name__)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="streamer", description="A streaming Bayesian monitor.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('bayes-streamer')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    formats = "JSON, JSON Lines, CSV or Parquet, also in gzip; - is standard input"

    def command(name: str, purpose: str, *, config: bool = True, files: bool = False) -> argparse.ArgumentParser:
        each = commands.add_parser(name, help=purpose, description=purpose)
        if config:
            each.add_argument("config", metavar="CONFIG", help="a YAML file")
        if files:
            each.add_argument("files", nargs="+", metavar="[SOURCE=]FILE", help=formats)
        return each

    demo = command("demo", "watch an alert fire and resolve on simulated shop traffic", config=False)
    run = command("run", "run the service, on Kafka or embedded")
    run.add_argument("--drain", action="store_true", help="take in what the topics hold now, publish and exit")
    replay = command("replay", "run the config over files, with no broker and no stored state", files=True)
    replay.add_argument("--json", action="store_true", help="print every record as JSON Lines")
    replay.add_argument("--serve", action="store_true", help="show the files' history in the page, until stopped")
    for each in (demo, run, replay):
        each.add_argument("--listen", metavar="HOST:PORT", help="where to serve HTTP")
    send = command("send", "feed files to the running service, in the order of event time", files=True)
    send.add_argument("--to", metavar="HOST:PORT", help="where the embedded service listens, if not at `listen`")
    command("check", "validate a config, and say what it will do")
    topics = command("topics", "print the topics, settings and ACLs that the service needs")
    topics.add_argument("--replicas", type=int, default=3, choices=range(1, 10), metavar="N", help="3 by default")
    init = command("init", "print a first config for a file of sample events", config=False)
    init.add_argument("file", metavar="FILE", help=formats)
    command("schema", "print the config's JSON Schema, for editors", config=False)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    set_up_process(with_times=arguments.command == "run")
    try:
        # Each command loads only what it needs, which keeps --help quick and a worker small.
        import_module(f"streamer.cli.{arguments.command}").main(arguments)
        sys.stdout.flush()
    except StreamerError as error:
        for line in str(error).split("\n"):
            log.error("%s", line)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 1
    except BrokenPipeError:
        # Keeps Python from trying once more to flush to a reader that has gone, such as `head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        log.error("%s", error)
        return 1
    return 0
