"""Reads requests' bodies, within limits on their size, their expansion and the memory that they take together."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import msgspec
import pyarrow as pa
from aiohttp import web

from streamer.adapters.http.replies import RefusalError

MAX_EVENTS_BYTES = 32 << 20
BODIES_AT_ONCE = 8
"""Of the greatest size."""
_ARRIVAL_SECONDS = 120

# aiohttp's own decompression runs on the event loop, and takes a gzip that is cut short for a whole one.
_CODECS = {"identity": None, "gzip": "gzip", "x-gzip": "gzip", "deflate": "gzip", "zstd": "zstd"}


class Bodies:
    def __init__(self, limit: int) -> None:
        self._limit, self._held = limit, 0
        self._expanding = asyncio.Lock()

    @asynccontextmanager
    async def read(self, request: web.Request) -> AsyncIterator[bytes]:
        """The body counts as held until the block ends."""
        encoding, own = request.headers.get("Content-Encoding", "identity").lower(), 0
        if encoding not in _CODECS:
            raise RefusalError(415, f"Content-Encoding must be one of {', '.join(_CODECS)}")

        def hold(size: int) -> None:
            nonlocal own
            self._held, own = self._held + size - own, size
            self._check(size)
            if self._held > BODIES_AT_ONCE * self._limit:
                raise RefusalError(429, "too many large requests are under way; send this one again in a moment")

        try:
            self._check(request.content_length or 0)
            body = await _received(request, hold)
            if codec := _CODECS[encoding]:
                async with self._expanding:
                    body = await asyncio.to_thread(_expanded, body, codec, self._limit + 1)
                hold(len(body))
            yield body
        finally:
            self._held -= own

    async def decoded(self, request: web.Request, shape: Any, expected: str) -> Any:
        """A body of JSON. `expected` says in words what it should be."""
        try:
            async with self.read(request) as body:
                return msgspec.json.decode(body, type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise RefusalError(400, f"not {expected}: {error}") from None

    def _check(self, size: int) -> None:
        if size > self._limit:
            raise RefusalError(413, f"a request may hold at most {self._limit >> 20} MiB, once decompressed; split it")


async def _received(request: web.Request, hold: Callable[[int], None]) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(_ARRIVAL_SECONDS):
            async for chunk in request.content.iter_any():
                body += chunk
                hold(len(body))
    except TimeoutError:
        raise RefusalError(408, f"the body did not arrive within {_ARRIVAL_SECONDS} seconds") from None
    except (web.RequestPayloadError, ConnectionError):
        raise RefusalError(400, "the body is cut short") from None
    return bytes(body)


def _expanded(body: bytes, codec: str, most: int) -> bytes:
    try:
        with pa.input_stream(pa.py_buffer(body), codec) as stream:
            return bytes(stream.read(most))
    except OSError:
        raise RefusalError(400, "the body is cut short or does not match its Content-Encoding") from None
