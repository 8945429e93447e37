"""Posts events to a running embedded service."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp

from streamer.adapters.http.replies import url_of
from streamer.config import Config
from streamer.errors import StreamerError, UsageError


class HttpSender:
    max_event_bytes = 16 << 20
    batch_bytes = 4 << 20

    def __init__(self, session: aiohttp.ClientSession, url: str) -> None:
        self._session, self._url = session, url

    async def send(self, source: str, events: list[bytes]) -> None:
        """Never retries: after a lost answer, a second try could count the events twice."""
        try:
            async with self._session.post(f"{self._url}/api/v1/events/{source}", data=b"\n".join(events)) as response:
                if not response.ok:
                    raise StreamerError(f"{self._url} answered {response.status}: {(await response.text())[:300]}")
        except (aiohttp.ClientError, TimeoutError) as error:
            raise StreamerError(f"no answer from {self._url}; is `streamer run` running? ({error})") from None


@asynccontextmanager
async def connected(config: Config) -> AsyncIterator[HttpSender]:
    if config.listen.port == 0:
        raise UsageError("listen: port 0 does not say where the service is; pass --to HOST:PORT")
    headers = {"Content-Type": "application/jsonl"}
    if config.write_token:
        headers["Authorization"] = f"Bearer {config.write_token.get_secret_value()}"
    async with aiohttp.ClientSession(headers=headers) as session:
        yield HttpSender(session, url_of(*config.listen))
