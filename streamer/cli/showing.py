"""Serves the page for a command whose user is there to look at it."""

import os
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager

from streamer.adapters.http.server import ListenError
from streamer.adapters.service.status import Status
from streamer.cli.run import with_listen


@asynccontextmanager
async def showing(
    status: Status, server: Callable[[], AbstractAsyncContextManager[str]], *, may_move: bool
) -> AsyncIterator[None]:
    """With `may_move`, any free port will do if the usual one is taken."""
    async with AsyncExitStack() as stack:
        try:
            url = await stack.enter_async_context(server())
        except ListenError:
            if not may_move:
                raise
            status.config = with_listen(status.config, "127.0.0.1:0")
            url = await stack.enter_async_context(server())
        print(f"The page is at {url}/ until you press Ctrl-C.", file=sys.stderr, flush=True)
        if sys.stdout.isatty() and _has_display():
            # Some browsers' commands return only when their window closes.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        yield


def _has_display() -> bool:
    """Without one, `webbrowser` would start a text browser over the terminal."""
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
