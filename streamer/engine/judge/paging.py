"""Decides which alerts are worth delivering, and keeps them until each receiver has them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from streamer.engine.clock import SourceClock
from streamer.engine.judge.records import Record, is_incident, shard_of
from streamer.times import MINUTE, SECOND, parse_time

FRESH = 10 * MINUTE
MAX_QUEUED = 100_000
"""For each receiver. Past it the oldest are given up; they stay in the alerts topic."""
_HELD = "held"
_CALM = 3 * SECOND
_RACING = 10
"""Event time that runs this many times faster than the wall clock is history being read."""

Incident: TypeAlias = tuple[str, str, tuple[tuple[str, str], ...]]


def incident_of(alert: Record) -> Incident:
    return alert["metric"], alert["alert"], tuple(sorted(alert["labels"].items()))


class Pager:
    """An old firing is held until its source has caught up, and forgotten if it resolves before then."""

    def __init__(self, receivers: Iterable[str], sources_of: Mapping[str, str]) -> None:
        self.sources_of = sources_of
        self.queues: dict[str, dict[str, Record]] = {receiver: {} for receiver in receivers}
        """By id, the oldest first."""
        self.held: dict[Incident, Record] = {}
        self.standing: dict[Incident, Record] = {}
        """The firings that have been let through, and have not resolved."""
        self._perhaps_told: set[str] = set()
        """Firings that were held in a snapshot, and may have been let through after it."""
        self._calm_since: dict[str, tuple[int, int]] = {}
        self.revision = self.given_up = 0

    def offer(self, alerts: Iterable[Record], now: int) -> None:
        for alert in alerts:
            if alert["state"] == "firing" and now - parse_time(alert["time"]) >= FRESH:
                self.held[incident_of(alert)] = alert
            elif not (firing := self.held.pop(incident_of(alert), None)) or firing["id"] in self._perhaps_told:
                self._enqueue(alert)

    def watch(self, clocks: Mapping[str, SourceClock], now: int) -> None:
        """Releases what still stands on each source that has caught up."""
        sources = {self.sources_of.get(metric) for metric, _, _ in self.held}
        self._calm_since = {source: since for source, since in self._calm_since.items() if source in sources}
        for source in sources:
            if source is None or self._has_caught_up(source, clocks[source], now):
                self.release(source)

    def release(self, source: str | None) -> None:
        for incident in [each for each in self.held if self.sources_of.get(each[0]) == source]:
            self._enqueue(self.held.pop(incident))

    def delivered(self, receiver: str, alerts: Sequence[Record]) -> None:
        for alert in alerts:
            self.revision += self.queues[receiver].pop(alert["id"], None) is not None

    def save(self, shard_count: int) -> dict[int, dict[str, list[Record]]]:
        saved: dict[int, dict[str, list[Record]]] = {}
        waiting = {receiver: [*queue.values()] for receiver, queue in self.queues.items()}
        for name, alerts in (waiting | {_HELD: [*self.held.values()]}).items():
            for alert in alerts:
                saved.setdefault(shard_of(alert, shard_count), {}).setdefault(name, []).append(alert)
        return saved

    def restore(self, saved: Mapping[str, list[Record]]) -> None:
        self.held |= {incident_of(alert): alert for alert in saved.get(_HELD, [])}
        self._perhaps_told |= {alert["id"] for alert in saved.get(_HELD, [])}
        for receiver, queue in self.queues.items():
            queue |= {alert["id"]: alert for alert in saved.get(receiver, [])}

    def keep(self, shards: Collection[int], shard_count: int) -> None:
        """Leaves the other shards' alerts to their next holder."""
        tables: list[dict[Any, Record]] = [self.held, self.standing, *self.queues.values()]
        for alerts in tables:
            for key in [key for key, alert in alerts.items() if shard_of(alert, shard_count) not in shards]:
                del alerts[key]

    def take_over(self, other: "Pager") -> None:
        self.held |= other.held
        self._perhaps_told |= other._perhaps_told
        self.standing |= other.standing
        self.revision += other.revision
        for receiver, queue in self.queues.items():
            queue |= other.queues[receiver]

    def stand_by(self, alerts: Iterable[Record]) -> None:
        firing = {incident_of(alert): alert for alert in alerts if is_incident(alert)}
        self.standing |= {incident: alert for incident, alert in firing.items() if incident not in self.held}

    def _enqueue(self, alert: Record) -> None:
        self.revision += 1
        self.standing.pop(incident_of(alert), None)
        self.stand_by([alert])
        for queue in self.queues.values():
            queue[alert["id"]] = alert
            if len(queue) > MAX_QUEUED:
                del queue[next(iter(queue))]
                self.given_up += 1

    def _has_caught_up(self, source: str, clock: SourceClock, now: int) -> bool:
        """It has no backlog and keeps the wall clock's pace, even if its events arrive long after their time."""
        if clock.time is None or clock.is_behind:
            self._calm_since.pop(source, None)
            return False
        since, time_then = self._calm_since.setdefault(source, (now, clock.time))
        if clock.time - time_then > _RACING * _CALM + clock.step_length:
            self._calm_since[source] = now, clock.time
            return False
        return now - since >= _CALM
