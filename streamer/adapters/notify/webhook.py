"""Posts each alert record as it is, with a link to the page."""

import asyncio
import logging
from collections import Counter
from functools import cached_property

from streamer.adapters.links import linked
from streamer.adapters.notify.courier import Courier, DeliveryError
from streamer.adapters.service.worker import Worker
from streamer.engine.judge.records import Record

log = logging.getLogger(__name__)

_AT_ONCE = 8
_TRIES_OF_BAD_CONTENT = 8
"""After these, one alert that the receiver cannot take stops holding up the others."""


class Webhook(Courier):
    @cached_property
    def _refusals(self) -> Counter[str]:
        return Counter()

    async def deliver_some(self, worker: Worker) -> bool:
        alerts = self._next(worker, _AT_ONCE)
        for outcome in await asyncio.gather(*(self._deliver(worker, each) for each in alerts), return_exceptions=True):
            if outcome:
                raise outcome
        return bool(alerts)

    async def _deliver(self, worker: Worker, alert: Record) -> None:
        try:
            await self._post(self._receiver.url, linked(alert, self._status.url), {"Idempotency-Key": alert["id"]})
        except DeliveryError as error:
            self._refusals[alert["id"]] += error.is_bad_content
            if self._refusals[alert["id"]] < _TRIES_OF_BAD_CONTENT:
                raise
            log.error("giving up on alert %s for %s: %s", alert["id"], self.name, error)
        del self._refusals[alert["id"]]
        worker.pager.delivered(self._receiver.id, [alert])
