"""The files named on a command line, read under a progress bar."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from streamer.adapters.files.chunk import Chunk
from streamer.adapters.files.reading import STANDARD_INPUT, read_file
from streamer.adapters.files.tables import Wanted
from streamer.cli.terminal import printable
from streamer.config import Config
from streamer.errors import UsageError

_PATIENCE_SECONDS = 0.5


def files_by_source(config: Config, words: list[str]) -> dict[str, list[str]]:
    sources, files = list(config.used_sources), dict[str, list[str]]()
    for word in words:
        source, equals, name = word.partition("=")
        if not equals or source not in sources:
            if len(sources) > 1 or (equals and not Path(word).exists()):
                raise UsageError(f"{word}: write SOURCE=FILE, where SOURCE is one of: {', '.join(sources)}")
            source, name = sources[0], word
        files.setdefault(source, []).append(existing(name))
    return files


def existing(name: str) -> str:
    if name != STANDARD_INPUT and not Path(name).exists():
        raise UsageError(f"{name}: no such file")
    return name


class Bars:
    """Shown on a terminal only, once the work has proved to be long."""

    def __init__(self, *, is_wanted: bool = True) -> None:
        console = Console(stderr=True)
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
        )
        self._progress = Progress(
            *columns,
            console=console,
            transient=True,
            redirect_stdout=False,
            disable=not (is_wanted and console.is_terminal),
        )
        self._task = self._progress.add_task("", total=1)
        self._started = time.monotonic()

    def reporter(self, description: str) -> Callable[[float], None]:
        def report(share: float) -> None:
            if self._progress.tasks[0].description != description:
                self._progress.reset(self._task, description=description)
            self._progress.update(self._task, completed=share)
            if time.monotonic() - self._started > _PATIENCE_SECONDS:
                self._progress.start()

        description = printable(description)
        return report

    def read(self, names: list[str], wanted: Wanted) -> Iterator[Chunk]:
        for name in names:
            yield from read_file(name, wanted, self.reporter(f"reading {name}"))
        # Warnings about the files come next, and must not be drawn over.
        self.close()

    def close(self) -> None:
        if self._progress.live.is_started:
            self._progress.stop()
