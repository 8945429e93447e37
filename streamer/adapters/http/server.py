"""Listens, and keeps other sites' pages out."""

import ipaddress
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from streamer.adapters.http.api import Api
from streamer.adapters.http.replies import MAX_BODY_BYTES, RefusalError, reply, url_of
from streamer.adapters.status import Status
from streamer.errors import StreamerError

log = logging.getLogger(__name__)


class ListenError(StreamerError):
    pass


@asynccontextmanager
async def serving(status: Status, more_routes: Sequence[web.RouteDef] = ()) -> AsyncIterator[str]:
    """Yields the server's URL."""
    host, port = status.config.listen
    application = web.Application(middlewares=[_guard(_is_loopback(host))], client_max_size=MAX_BODY_BYTES)
    application.add_routes([*Api(status).routes(), *more_routes])
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=5)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise ListenError(f"listen: cannot use {host}:{port} ({error.strerror}); set another address") from None
        url = url_of(host, runner.addresses[0][1])
        log.info("listening on %s", url)
        yield url
    finally:
        await runner.cleanup()


def _guard(is_local_only: bool) -> Middleware:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            origin = request.headers.get("Origin")
            if origin and origin.partition("://")[2] != request.host:
                raise RefusalError(403, "a page from another site may not use this service")
            # A page can reach loopback under its own site's name, by changing what that name resolves to.
            if is_local_only and not _is_loopback(_host_name(request.host)):
                raise RefusalError(403, "this service listens on loopback only; call it as localhost or 127.0.0.1")
            return await handler(request)
        except RefusalError as refusal:
            return reply({"error": str(refusal)}, refusal.status)
        except web.HTTPClientError as error:
            return reply({"error": f"{error.reason}: {request.method} {request.path}"}, error.status)

    return guard


def _host_name(authority: str) -> str:
    return authority[1:].partition("]")[0] if authority.startswith("[") else authority.partition(":")[0]


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        # Docker Desktop forwards this reserved name to the host's loopback.
        return host.lower() in ("localhost", "host.docker.internal")
