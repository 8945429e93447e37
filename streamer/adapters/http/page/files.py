"""Serves the page's own files, under a policy that lets the browser run and load nothing else."""

from functools import partial
from pathlib import Path

from aiohttp import web

_FOLDER = Path(__file__).with_name("static")
# The system's table of types cannot be trusted with .js, and a browser refuses a module of any other type.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def file_routes() -> list[web.RouteDef]:
    files = {f"/page/{path.relative_to(_FOLDER).as_posix()}": path for path in _FOLDER.rglob("*")}
    files["/"] = files.pop("/page/index.html")
    return [web.get(address, partial(_serve, path)) for address, path in files.items() if path.suffix in _TYPES]


async def _serve(path: Path, _: web.Request) -> web.FileResponse:
    return web.FileResponse(path, headers=_HEADERS | {"Content-Type": f"{_TYPES[path.suffix]}; charset=utf-8"})
