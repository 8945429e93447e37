"""One source's fold in a running service."""

import logging
import secrets
from collections import defaultdict

from streamer.adapters.clock import monotonic, now
from streamer.config import Config
from streamer.config.expressions import Field
from streamer.engine.clock import SourceClock
from streamer.engine.fold.events import Events
from streamer.engine.fold.fold import Fold, Folded, Head
from streamer.engine.fold.silence import Silence
from streamer.engine.log import Cut
from streamer.times import SECOND

log = logging.getLogger(__name__)

_LONGEST_LOOK = 2 * SECOND
"""A longer gap between two looks means that the worker was not watching."""
_FAIR_SAMPLE, _FAIR_WAIT = 1000, 5 * SECOND


class Feed:
    def __init__(self, config: Config, source: str) -> None:
        self.source = source
        self.fold = Fold(config, source, writer=secrets.token_hex(8))
        self._silences: dict[str, Silence] = defaultdict(lambda: Silence(config.sources[source]))
        self._last_looks: dict[str, int] = {}
        self._first_event_at: int | None = None
        self._has_reported = False

    def take(self, events: Events, next_offset: int, head: Head) -> list[tuple[Folded, bytes]]:
        self.found_busy(head.partition)
        self._first_event_at = self._first_event_at or monotonic()
        return list(self.fold.entries(events, next_offset, head, now()))

    def found_busy(self, partition: str) -> None:
        self._silences[partition].end()
        self._last_looks[partition] = monotonic()

    def found_empty(self, head: Head, clock: SourceClock) -> Cut | None:
        """The cut that lets time move on past an idle partition, when there is a step to gain."""
        look = monotonic()
        duration = min(look - self._last_looks.get(head.partition, look), _LONGEST_LOOK)
        self._last_looks[head.partition] = look
        time = self._silences[head.partition].extend(duration, clock, now())
        return None if time is None else self.vouch(head, self.fold.passed_at(time))

    def vouch(self, head: Head, passed: int) -> Cut | None:
        is_gain = head.progress.passed is None or passed > head.progress.passed
        return self.fold.vouch(head, passed) if is_gain else None

    def close_last_step(self, head: Head, clock: SourceClock) -> Cut | None:
        """For a drain. A step that has not begun stays open."""
        if clock.last_step is None:
            return None
        return self.vouch(head, min(clock.last_step, now() // clock.step_length) + 1)

    def report_absent_fields(self, *, is_final: bool = False) -> None:
        """Once, when enough events have come to tell a typo from an optional field."""
        if self._has_reported or self._first_event_at is None:
            return
        has_waited = monotonic() - self._first_event_at >= _FAIR_WAIT
        seen = self.fold.reader.objects_read
        if seen and (is_final or has_waited or seen >= _FAIR_SAMPLE):
            self._has_reported = True
            warn_of_absent_fields(self.source, self.fold.reader.absent_fields, seen)


def warn_of_absent_fields(source: str, fields: list[Field], events: int) -> None:
    for field in fields:
        log.warning(
            "%s: none of %s events has the field %r; check its spelling and case", source, f"{events:,}", str(field)
        )
