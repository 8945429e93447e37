"""Keeps one Alertmanager replica told. It treats an alert as a lease, and forgets everything when it restarts."""

import logging

import aiohttp

from streamer.adapters.clock import monotonic, now
from streamer.adapters.labels import prometheus_names
from streamer.adapters.links import linked
from streamer.adapters.notify.courier import Courier, DeliveryError
from streamer.adapters.service.status import Status
from streamer.adapters.service.worker import Worker
from streamer.config.schema import Receiver
from streamer.engine.judge.paging import Incident, incident_of
from streamer.engine.judge.records import Record, shard_of
from streamer.times import MINUTE, SECOND, format_time, parse_time

log = logging.getLogger(__name__)

RENEW_EVERY, LEASE, REPEAT_RESOLUTIONS_FOR = 15 * SECOND, 10 * MINUTE, 15 * MINUTE
_AT_ONCE = 256
_PATH = "/api/v2/alerts"


class Alertmanager(Courier):
    def __init__(self, receiver: Receiver, status: Status, session: aiohttp.ClientSession) -> None:
        super().__init__(receiver, status, session)
        self._renewed_at: int | None = None
        self._resolutions: dict[Incident, tuple[Record, int]] = {}

    async def deliver_some(self, worker: Worker) -> bool:
        if alerts := self._next(worker, _AT_ONCE):
            await self._send_changes(alerts)
            worker.pager.delivered(self._receiver.id, alerts)
            return True
        if self._renewed_at is None or monotonic() - self._renewed_at >= RENEW_EVERY:
            return await self._renew(worker)
        return False

    async def _send_changes(self, alerts: list[Record]) -> None:
        time = now()
        await self._send([(alert, time) for alert in alerts])
        for alert in alerts:
            self._resolutions.pop(incident := incident_of(alert), None)
            if alert["state"] == "resolved":
                self._resolutions[incident] = alert, time

    async def _renew(self, worker: Worker) -> bool:
        time = now()
        firing = [(alert, time) for alert in worker.pager.standing.values()]
        # A shard's next holder may have seen the alert fire again.
        self._resolutions = {
            incident: (alert, sent_at)
            for incident, (alert, sent_at) in self._resolutions.items()
            if time - sent_at < REPEAT_RESOLUTIONS_FOR and shard_of(alert, worker.config.shards) in worker.judge.shards
        }
        alerts = [*self._resolutions.values(), *firing]
        for start in range(0, len(alerts), _AT_ONCE):
            await self._send(alerts[start : start + _AT_ONCE])
        self._renewed_at = monotonic()
        return bool(alerts)

    async def _send(self, alerts: list[tuple[Record, int]]) -> None:
        url = self._receiver.url.rstrip("/").removesuffix(_PATH) + _PATH
        body = [_postable(linked(alert, self._status.url), time, self._status.config.name) for alert, time in alerts]
        try:
            await self._post(url, body, {})
        except DeliveryError as error:
            if not error.is_bad_content:
                raise
            # It has stored the alerts that it could, and trying again would not change its mind.
            log.error("%s refused some alerts: %s", self.name, error)


def _postable(alert: Record, time: int, monitor: str) -> Record:
    own = {"alertname": alert["alert"], "metric": alert["metric"], "monitor": monitor} | alert["alert_labels"]
    stream = dict(sorted(alert["labels"].items()))
    labels = dict(zip(prometheus_names(stream, taken=own), stream.values(), strict=True)) | own
    return {
        "labels": {name: value for name, value in labels.items() if value},
        "annotations": {"summary": alert["explanation"], "id": alert["id"]} | alert["annotations"],
        "startsAt": format_time(min(parse_time(alert["onset"]), time)),
        "endsAt": format_time(time + LEASE if alert["state"] == "firing" else time),
        "generatorURL": alert.get("url", ""),
    }
