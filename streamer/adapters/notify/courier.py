"""What delivery to any receiver has in common: its queue, its retries, and keeping its URL out of the log."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Mapping
from itertools import islice

import aiohttp
import msgspec

from streamer.adapters.service.status import Status
from streamer.adapters.service.worker import Worker
from streamer.config.schema import Receiver
from streamer.engine.judge.paging import Incident, incident_of
from streamer.engine.judge.records import Record

log = logging.getLogger(__name__)

_POLL_SECONDS, _LONGEST_BACK_OFF_SECONDS = 0.1, 15
_BAD_CONTENT = (400, 413, 415, 422)


class DeliveryError(Exception):
    def __init__(self, cause: str, *, is_bad_content: bool = False) -> None:
        super().__init__(cause)
        self.is_bad_content = is_bad_content


class Courier(ABC):
    """It outlives workers, so that a broker's outage does not stop delivery."""

    def __init__(self, receiver: Receiver, status: Status, session: aiohttp.ClientSession) -> None:
        self._receiver, self._status, self._session = receiver, status, session
        self.name = str(receiver)

    async def run(self) -> None:
        failures = 0
        while True:
            try:
                while self._status.worker and await self.deliver_some(self._status.worker):
                    if failures:
                        log.info("%s answers again", self.name)
                    failures = 0
            except Exception as error:  # Nothing may end delivery in silence.
                cause = error if isinstance(error, DeliveryError) else type(error).__name__
                if not failures:
                    log.error("cannot deliver to %s: %s; retrying", self.name, cause)
                failures += 1
            await asyncio.sleep(min(_POLL_SECONDS * 2 ** min(failures, 10), _LONGEST_BACK_OFF_SECONDS))

    @abstractmethod
    async def deliver_some(self, worker: Worker) -> bool:
        """Returns whether there was anything to deliver."""

    def _next(self, worker: Worker, most: int) -> list[Record]:
        """The oldest alerts, at most one for each incident: a resolution must wait for its firing."""
        firsts: dict[Incident, Record] = {}
        for alert in islice(worker.pager.queues[self._receiver.id].values(), most):
            firsts.setdefault(incident_of(alert), alert)
        return list(firsts.values())

    async def _post(self, url: str, body: object, headers: Mapping[str, str]) -> None:
        headers = {"Content-Type": "application/json", **headers}
        try:
            async with self._session.post(
                url, data=msgspec.json.encode(body), headers=headers, allow_redirects=False
            ) as reply:
                status = reply.status
        except (aiohttp.ClientError, TimeoutError) as error:
            # The error's own text can quote the URL.
            raise DeliveryError(f"no answer ({type(error).__name__})") from None
        if not 200 <= status < 300:
            raise DeliveryError(f"it answered {status}", is_bad_content=status in _BAD_CONTENT)
