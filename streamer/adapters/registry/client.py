"""Asks a schema registry for a schema, and tells "there is none" from "it cannot say just now"."""

from base64 import b64encode
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import quote

import aiohttp
import msgspec

from streamer.adapters.tls import client_context, handshake_trouble
from streamer.config.kafka import SchemaRegistry
from streamer.errors import StreamerError

_PLACE = "kafka.schema_registry"
_TIMEOUT_SECONDS = 10
_MAX_ANSWER_BYTES = 8 << 20
_NO_SUCH_THING = (40401, 40402, 40403)
"""The registry's own codes for a subject, a version and a schema. Any other 404 comes from a wrong URL."""


class RegistryError(StreamerError):
    """The registry gave no usable answer."""


class Reference(msgspec.Struct, frozen=True):
    subject: str
    version: int


class Schema(msgspec.Struct):
    text: str = msgspec.field(name="schema")
    kind: str | None = msgspec.field(name="schemaType", default=None)
    """Avro is the default."""
    references: list[Reference] | None = None


class _Failure(msgspec.Struct):
    error_code: int


class Client:
    def __init__(self, settings: SchemaRegistry) -> None:
        self._settings, self._urls = settings, list(settings.url)
        self._tls = client_context(settings.tls, f"{_PLACE}.tls")
        headers = {"Accept": "application/vnd.schemaregistry.v1+json, application/json"}
        if settings.password:
            credentials = f"{settings.username}:{settings.password.get_secret_value()}"
            headers["Authorization"] = f"Basic {b64encode(credentials.encode()).decode()}"
        self._http = aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout(_TIMEOUT_SECONDS))

    async def close(self) -> None:
        await self._http.close()

    async def by_id(self, number: int) -> Schema | None:
        return await self._ask_any(f"/schemas/ids/{number}")

    async def by_reference(self, reference: Reference) -> Schema | None:
        subject = quote(reference.subject, safe="")
        return await self._ask_any(f"/subjects/{subject}/versions/{reference.version}?deleted=true")

    async def _ask_any(self, path: str) -> Schema | None:
        troubles = []
        for url in self._urls:
            try:
                schema = await self._ask(url + path)
            except RegistryError as error:
                troubles.append(f"the schema registry at {url} {error}")
            else:
                self._urls = [url, *(each for each in self._urls if each != url)]
                return schema
        raise RegistryError("; ".join(troubles))

    async def _ask(self, url: str) -> Schema | None:
        try:
            async with self._http.get(url, ssl=self._tls, allow_redirects=False) as response:
                body = bytearray()
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > _MAX_ANSWER_BYTES:
                        raise RegistryError(f"answers with more than {_MAX_ANSWER_BYTES >> 20} MiB")
        except (aiohttp.ClientError, TimeoutError) as error:
            trouble = handshake_trouble(error.__cause__, self._settings.tls, f"{_PLACE}.tls")
            raise RegistryError(trouble or "cannot be reached") from None
        with suppress(msgspec.DecodeError, UnicodeError):
            if response.status == HTTPStatus.OK:
                return msgspec.json.decode(body, type=Schema)
            if msgspec.json.decode(body, type=_Failure).error_code in _NO_SUCH_THING:
                return None
        raise RegistryError(self._refusal(response.status))

    def _refusal(self, status: int) -> str:
        if status == HTTPStatus.UNAUTHORIZED:
            return "refuses the username or password" if self._settings.password else "wants a username and password"
        if status == HTTPStatus.FORBIDDEN:
            return "does not let this user read schemas"
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS:
            return f"answers with status {status}"
        return f"answers with status {status} and no schema; check {_PLACE}.url"
