"""One source's fold in a running service."""

import logging
import secrets
from collections import defaultdict

from streamer.adapters.clock import monotonic, now
from streamer.adapters.service.contact import Contact
from streamer.config import Config
from streamer.config.expressions import Field
from streamer.engine.clock import SourceClock
from streamer.engine.events import Events
from streamer.engine.fold.fold import Fold, Folded, Head
from streamer.engine.fold.silence import Silence
from streamer.engine.log import Cut, Doubt, Entry
from streamer.times import SECOND

log = logging.getLogger(__name__)

_LONGEST_LOOK = 2 * SECOND
"""A longer gap between two looks means that the worker was not watching."""
_RECOVERY = 5 * SECOND
_FAIR_SAMPLE, _FAIR_WAIT = 1000, 5 * SECOND


class Feed:
    def __init__(self, config: Config, source: str) -> None:
        self.source, self._step = source, config.sources[source].step
        self.fold = Fold(config, source, writer=secrets.token_hex(8))
        self._silences: dict[str, Silence] = defaultdict(lambda: Silence(config.sources[source]))
        self.contact = Contact()
        self._last_looks: dict[str, int] = {}
        self._first_event_at: int | None = None
        self._has_reported = False

    def take(self, events: Events, next_offset: int, head: Head) -> list[tuple[Folded, bytes]]:
        self._first_event_at = self._first_event_at or monotonic()
        pieces = list(self.fold.entries(events, next_offset, head, now()))
        # Junk has no time, so a partition that gets nothing else is as good as idle.
        if any(len(folded.cut.event_steps) for folded, _ in pieces):
            self.found_busy(head.partition)
        return pieces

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
        return self.fold.vouch(head, passed, now()) if is_gain else None

    def close_last_step(self, heads: list[Head], clock: SourceClock) -> list[Entry | None]:
        """For a drain. A step that has not begun stays open."""
        if clock.last_step is None:
            return []
        present = now() // self._step
        last = min(clock.last_step, present)
        # The rest of a step that is still running will be late, and so swell the next one.
        doubt = (
            Doubt(self.source, last, last + 2)
            if last == present
            else Doubt(self.source, last, last + 1, is_blind=False)
        )
        return [doubt, *(self.vouch(head, last + 1) for head in heads)]

    def outage(self, start: int, end: int) -> Doubt:
        """For a time in which events could not be sent. Senders take a while to find that it is over."""
        first, last, quarter = start // self._step, end // self._step, (end - start) // self._step // 4
        middle = first + quarter + 1, last - quarter
        return Doubt(self.source, first, (end + _RECOVERY) // self._step + 1, disproved_by=middle)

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
