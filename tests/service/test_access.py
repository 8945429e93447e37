"""Tokens, other sites' pages, and what a request may cost."""

import asyncio
import base64
import gzip
import json
import zlib
from contextlib import asynccontextmanager
from dataclasses import replace

import aiohttp
import cramjam
import pytest

from streamer.adapters.embedded.routes import embedded_routes
from streamer.adapters.embedded.run import opened
from streamer.adapters.http import bodies
from streamer.adapters.http.server import serving
from streamer.config import parse_config
from streamer.errors import UsageError
from tests.servers.service import Service, streamer

EVENTS, STREAMS = "/api/v1/events/s", "/api/v1/streams"
WRITE, READ = "write-0123456789abcdef", "read:0123456789abcdef"
COUNTING = {"sources": {"s": {}}, "metrics": {"m": {"model": "rate", "exposure": 1}}}


class Client:
    def __init__(self, session, status, url):
        self._session, self.status, self.url = session, status, url

    async def __call__(self, path, body=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        async with self._session.request("GET" if body is None else "POST", path, data=body, headers=headers) as reply:
            self.headers, self.text = reply.headers, await reply.text()
            return reply.status

    async def events_read(self, **headers):
        await self("/api/v1/sources", **headers)
        return json.loads(self.text)["items"][0]["events"]


@pytest.fixture
def running(tmp_path):
    @asynccontextmanager
    async def start(listen="127.0.0.1:0", **settings):
        config = parse_config(json.dumps(COUNTING | settings | {"listen": listen, "state_dir": str(tmp_path)}), {})
        async with (
            opened(config) as service,
            serving(service.status, embedded_routes(service)) as url,
            aiohttp.ClientSession(url) as session,
        ):
            yield Client(session, service.status, url)

    return start


async def test_off_loopback_events_need_a_token_and_the_refusal_says_what_to_set(running):
    async with running("0.0.0.0:0") as ask:
        assert (await ask(EVENTS, b"{}", Authorization="Bearer "), "`write_token" in ask.text) == (403, True)
        assert await ask.events_read() == 0


async def test_each_token_opens_its_own_routes_and_probes_stay_open(running):
    basic = "Basic " + base64.b64encode(f"anyone:{READ}".encode()).decode()
    async with running("0.0.0.0:0", write_token=WRITE, read_token=READ + "\n") as ask:
        for wrong in ("", "Bearer", f"Bearer {WRITE}x", f"Bearer {READ}", basic, "Basic ?", "Basic é", WRITE):
            assert await ask(EVENTS, b"{}", Authorization=wrong) == 401
        assert await ask(EVENTS, b"{}", Authorization=f"bearer {WRITE}") == 200
        for path in ("/", "/metrics", STREAMS, "/api/v1/openapi.json", "/api/v1/rejected"):
            assert [await ask(path, Authorization=each) for each in (basic, f"Bearer {READ}")] == [200, 200]
            assert [await ask(path), await ask(path, Authorization=f"Bearer {WRITE}")] == [401, 401]
            assert ask.headers["WWW-Authenticate"].startswith("Basic")
        assert await ask("/api/v1/flagger/rollout", b"{}") == 401
        assert [await ask("/healthz"), await ask("/readyz"), await ask.events_read(Authorization=basic)] == [
            200,
            200,
            1,
        ]


@pytest.mark.parametrize(
    ("listen", "own", "foreign"),
    [
        ("127.0.0.1:0", ["localhost:1", "[::1]:1"], ["streamer", "streamer.local"]),
        ("0.0.0.0:0", ["worker-1:9464", "192.0.2.1:9464", "streamer.monitoring.svc", "a.svc.cluster.local"], []),
    ],
)
async def test_another_sites_page_cannot_read_even_under_its_own_name(running, listen, own, foreign):
    settings = {"public_url": "https://monitor.example.org/", "allowed_hosts": "*.Example.net"}
    async with running(listen, **settings) as ask:
        assert ask.status.url == "https://monitor.example.org"
        for host in [*own, "monitor.example.org", "w1.example.NET:80"]:
            assert await ask(STREAMS, Host=host, Origin=f"http://{host}") == 200
        for host in [*foreign, "example.com", "example.com.", "localhost.example.com", "svc.example.com:9464"]:
            assert (await ask(STREAMS, Host=host), "allowed_hosts" in ask.text) == (403, True)
        origins = ["https://monitor.example.org", "https://example.com", "null", "http://127.0.0.1:1"]
        assert [await ask(STREAMS, Origin=each) for each in origins] == [200, 403, 403, 403]
        assert ask.headers["Cross-Origin-Resource-Policy"] == "same-origin"


def test_no_token_is_printed():
    with pytest.raises(UsageError, match="write_token: must be 16") as refusal:
        parse_config(json.dumps(COUNTING | {"write_token": "hunter2"}), {})
    config = parse_config(json.dumps(COUNTING | {"write_token": WRITE, "read_token": READ}), {})
    assert "hunter2" not in str(refusal.value)
    assert "0123456789" not in repr(config)


def test_send_passes_the_token_and_a_broken_request_does_not_log_it(write_config, tmp_path):
    (events := tmp_path / "events.jsonl").write_text('{"a": 1}\n')
    with Service(config := write_config(**COUNTING, write_token=WRITE)) as service:
        streamer("send", config, events, "--to", service.address)
        assert service.request(EVENTS, b"{}", {"Authorization": f"Bearer {WRITE}\x01"})[0] == 400
        refusal = streamer("send", write_config(**COUNTING), events, "--to", service.address, status=1).stderr
        assert ("write_token" in refusal, service.events_read()) == (True, 1)
        service.stop()
        assert WRITE not in service.log


async def test_a_stuck_worker_fails_both_probes_and_still_reports(running):
    async with running() as ask:
        vitals = replace(ask.status.vitals(), is_stuck=True, restore_progress=0.25, lag_events={"s": 7})
        ask.status.vitals = lambda: vitals
        assert [await ask("/healthz"), await ask("/readyz")] == [503, 503]
        assert json.loads(ask.text).items() >= {"restore_progress": 0.25, "lag_events": {"s": 7}}.items()
        assert (await ask("/api/v1/status"), json.loads(ask.text)["is_ready"]) == (200, False)
        await ask("/metrics")
        lines = ["streamer_ready 0", "streamer_stuck 1", 'streamer_lag_events{source="s"} 7']
        assert {*lines, "streamer_restore_progress_ratio 0.25"} <= {*ask.text.splitlines()}


async def test_a_compressed_body_counts_whole_or_not_at_all(running):
    events = b"".join(b'{"n": %d}\n' % number for number in range(1000))
    encoded = {
        "gzip": gzip.compress(events[:500]) + gzip.compress(events[500:]),
        "deflate": zlib.compress(events),
        "zstd": bytes(cramjam.zstd.compress(events)),
    }
    async with running() as ask:
        for encoding, body in encoded.items():
            for cut in (1, 9, len(body) // 2):
                assert await ask(EVENTS, body[:-cut], Content_Encoding=encoding) == 400
            assert await ask(EVENTS, body, Content_Encoding=encoding) == 200
        assert await ask.events_read() == 3000


async def test_bodies_that_never_end_are_refused_and_give_their_memory_back(running, monkeypatch):
    async def stalled(size):
        yield b" " * size
        await asyncio.Event().wait()

    monkeypatch.setattr(bodies, "_ARRIVAL_SECONDS", 2)
    monkeypatch.setattr(bodies, "BODIES_AT_ONCE", 1)
    gate = "/api/v1/flagger/rollout"
    async with running() as ask:
        assert await ask(gate, stalled((1 << 20) + 1)) == 413
        assert sorted(await asyncio.gather(ask(gate, stalled(600_000)), ask(gate, stalled(600_000)))) == [408, 429]
        assert await ask(gate, b'{"metadata": {}}'.ljust(1 << 20)) == 404
