"""Who may ask: keeps other sites' pages out, and checks tokens."""

import base64
import hmac
import ipaddress
from contextlib import suppress
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from aiohttp import web

from streamer.adapters.http.replies import RefusalError
from streamer.config.access import Access

PROBES = ("/healthz", "/readyz")
EVENTS = "/api/v1/events/{source}"
NEEDS_WRITE_TOKEN = "off loopback, taking in events needs a token: set `write_token: ${STREAMER_TOKEN}` in the config"

# Docker Desktop forwards this reserved name to the host's loopback.
_LOOPBACK_NAMES = ("localhost", "host.docker.internal")
# No site on the internet can have such a name.
_PRIVATE_NAMES = ("*.svc", "*.local", "*.internal", "*.localhost")


def admit(request: web.Request, access: Access) -> None:
    """Raises RefusalError unless the request may go on."""
    resource = request.match_info.route.resource
    route = resource.canonical if resource else None
    _check_origin(request, access)
    if route in PROBES:
        return
    key, token = ("write_token", access.write_token) if route == EVENTS else ("read_token", access.read_token)
    if token:
        if not hmac.compare_digest(_offered(request), token.get_secret_value().encode()):
            raise RefusalError(401, f"give the config's {key}, as a Bearer token or as the password of HTTP Basic")
    elif route == EVENTS and not is_loopback(access.listen.host):
        raise RefusalError(403, NEEDS_WRITE_TOKEN)
    else:
        _check_host(request, access)


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() in _LOOPBACK_NAMES


def _check_origin(request: web.Request, access: Access) -> None:
    origin, own = request.headers.get("Origin"), [request.host]
    if access.public_url:
        own.append(urlsplit(access.public_url).netloc)
    if origin and origin.partition("://")[2] not in own:
        raise RefusalError(403, "a page from another site may not use this service")


def _check_host(request: web.Request, access: Access) -> None:
    """A page can reach any address under its own site's name, by changing what that name resolves to."""
    authority = request.host.lower()
    host = authority[1:].partition("]")[0] if authority.startswith("[") else authority.partition(":")[0]
    is_local_only = is_loopback(access.listen.host)
    patterns = [*access.allowed_hosts, *_LOOPBACK_NAMES, access.listen.host.lower()]
    patterns += [] if is_local_only else _PRIVATE_NAMES
    is_own = host == urlsplit(access.public_url or "").hostname or any(fnmatchcase(host, each) for each in patterns)
    if not (is_own or _address(host) or ("." not in host and not is_local_only)):
        place = "listens on loopback, and " if is_local_only else ""
        raise RefusalError(
            403,
            f"this service {place}does not know itself as {host[:100]!r}; add that to `allowed_hosts` if it is right",
        )


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _offered(request: web.Request) -> bytes:
    match request.headers.get("Authorization", "").encode(errors="replace").split():
        case [scheme, token] if scheme.lower() == b"bearer":
            return token
        case [scheme, credentials] if scheme.lower() == b"basic":
            with suppress(ValueError):
                return base64.b64decode(credentials).partition(b":")[2]
    return b""
