"""Keeps event time moving while a partition has nothing to read."""

from dataclasses import dataclass

from streamer.config import Source
from streamer.engine.clock import SourceClock


@dataclass
class Silence:
    """How long a partition has been *seen* to be empty. Time spent down, lagging or cut off is never added."""

    source: Source
    _empty_for: int = 0
    _source_latest: int | None = None
    _event_time: int | None = None

    def end(self) -> None:
        self._empty_for, self._event_time = 0, None

    def extend(self, duration: int, clock: SourceClock, now: int) -> int | None:
        """The event time that the partition can vouch for, once it is idle.

        `clock` must date from before the partition was found empty, or it could hold events that were sent later.
        """
        self._empty_for += duration
        if self.source.idle is None or clock.latest is None:
            return None
        if self._event_time is None or clock.latest != self._source_latest:
            self._source_latest, self._event_time = clock.latest, clock.latest
            if clock.open_step is not None:
                self._event_time = max(clock.latest, clock.open_step * self.source.step + self.source.grace)
        self._event_time = min(self._event_time + duration, now)
        return self._event_time if self._empty_for >= self.source.idle else None
