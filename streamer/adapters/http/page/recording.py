"""A replay that keeps its history for the page."""

from collections.abc import Callable, Generator, Iterable, Iterator

import numpy as np

from streamer.adapters.files.chunk import Chunk
from streamer.adapters.files.replay import Replay
from streamer.adapters.files.tally_spool import TallySpool
from streamer.adapters.http.page.history import RECORDING, History
from streamer.adapters.http.page.reel import MOST_FRAMES
from streamer.adapters.service.status import Status
from streamer.config import Config
from streamer.engine.judge.judge import Judge
from streamer.engine.judge.records import Record
from streamer.engine.log import Tally


class Recording(Replay):
    """Stops at evenly spaced steps to take a sample, which changes nothing that the judge decides."""

    def __init__(self, config: Config, sources: Iterable[str]) -> None:
        super().__init__(config, sources)
        self.history = History(RECORDING)
        self._last_step: int | None = None
        self._stops: list[int] | None = None

    def run(self, source: str, chunks: Iterable[Chunk], on_progress: Callable[[float], None]) -> Iterator[Record]:
        self._stops = None
        for record in super().run(source, chunks, on_progress):
            if record["type"] == "rejected":
                self._judge.recent_rejections.append(record)
            yield record
        self._judge.clocks[source].counters = self.counters[source]

    def status(self) -> Status:
        """Of a service that has read the files and nothing more."""

        async def judge() -> Judge:
            return self._judge

        status = Status.starting(self._config)
        status.trouble, status.look_further = None, judge
        return status

    def _fold(self, source: str, chunks: Iterable[Chunk], spool: TallySpool) -> Generator[Record, None, int | None]:
        self._last_step = yield from super()._fold(source, chunks, spool)
        return self._last_step

    def _judge_up_to(self, source: str, step: int, tallies: dict[str, Tally]) -> Iterator[Record]:
        if self._stops is None:
            assert self._last_step is not None
            first = min((int(each.rows.step.min(initial=step)) for each in tallies.values()), default=step)
            stops = np.unique(np.linspace(first + 1, self._last_step + 1, MOST_FRAMES, dtype=np.int64))
            self._stops = stops[::-1].tolist()
        while self._stops and self._stops[-1] <= step:
            yield from super()._judge_up_to(source, self._stops.pop(), tallies)
            tallies = {}
            self.history.sample(self._judge)
        yield from super()._judge_up_to(source, step, tallies)

    def _without_false_times(self, record: Record) -> Record:
        if record["type"] == "alert":
            # The page needs even a false time, which it shows as a number of rows.
            self.history.keep_alert(record)
        return super()._without_false_times(record)
