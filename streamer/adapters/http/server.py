"""Listens, and turns every refusal into an answer that names its cause."""

import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import TypeAlias

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler, Middleware

from streamer.adapters.http.api import Api
from streamer.adapters.http.experiments import ExperimentApi
from streamer.adapters.http.guard import admit
from streamer.adapters.http.health import HealthApi
from streamer.adapters.http.openapi import description_route
from streamer.adapters.http.page.routes import page
from streamer.adapters.http.replies import RefusalError, reply, url_of
from streamer.adapters.service.status import Status, UnavailableError
from streamer.config.access import Access
from streamer.errors import StreamerError

log = logging.getLogger(__name__)

_LONGEST_LINE = 1 << 15
"""A link names a stream, whose labels grow threefold in a URL."""
_connection_log = log.getChild("connections")
# What is not HTTP gets a 400 from aiohttp, which would also log a traceback that quotes the header, token and all.
_connection_log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))

Page: TypeAlias = Callable[[Status], AbstractAsyncContextManager[list[web.RouteDef]]]


class ListenError(StreamerError):
    pass


def routes_of(status: Status) -> list[web.RouteDef]:
    return [*HealthApi(status).routes(), *Api(status).routes(), *ExperimentApi(status).routes()]


@asynccontextmanager
async def serving(status: Status, more_routes: Sequence[web.RouteDef] = (), page: Page = page) -> AsyncIterator[str]:
    """Yields the URL at which it listens."""
    async with page(status) as page_routes, _listening(status, [*routes_of(status), *page_routes, *more_routes]) as url:
        yield url


@asynccontextmanager
async def _listening(status: Status, routes: Sequence[web.RouteDef]) -> AsyncIterator[str]:
    host, port = status.config.listen
    application = web.Application(middlewares=[_guarded(status.config)])
    # Of two routes with one path, the later stands.
    distinct = list({(route.method, route.path): route for route in routes}.values())
    application.add_routes([*distinct, description_route(status, distinct)])
    application.on_response_prepare.append(_keep_from_other_sites)
    runner = web.AppRunner(
        application,
        max_line_size=_LONGEST_LINE,
        access_log=None,
        logger=_connection_log,
        auto_decompress=False,
        shutdown_timeout=5,
    )
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise ListenError(f"listen: cannot use {host}:{port} ({error.strerror}); set another address") from None
        url = url_of(host, runner.addresses[0][1])
        status.url = status.config.public_url or url
        log.info("listening on %s", url)
        yield url
    finally:
        await runner.cleanup()


def _guarded(access: Access) -> Middleware:
    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            admit(request, access)
            if not request.raw_path.isprintable():
                raise RefusalError(400, "the URL is not UTF-8; write odd characters in %-encoding")
            return await handler(request)
        except RefusalError as refusal:
            response = reply({"error": str(refusal)}, refusal.status)
            if refusal.status == 401:
                response.headers["WWW-Authenticate"] = 'Basic realm="streamer"'
            return response
        except UnavailableError as error:
            return reply({"error": str(error)}, 503)
        except web.HTTPClientError as error:
            response = reply({"error": f"{error.reason}: {request.method} {request.path}"}, error.status)
            response.headers.extend({name: value for name, value in error.headers.items() if name == "Allow"})
            return response

    return guarded


async def _keep_from_other_sites(_: web.Request, response: web.StreamResponse) -> None:
    """A script or an image tag sends no Origin, so the browser is told to withhold the answer."""
    response.headers.update({"X-Content-Type-Options": "nosniff", "Cross-Origin-Resource-Policy": "same-origin"})
