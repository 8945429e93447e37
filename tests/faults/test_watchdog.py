"""A worker that is stuck heals itself or exits, and does not look healthy meanwhile."""

import signal
import sys
import time

import pytest

from tests.servers import service as service_module
from tests.servers.processes import eventually
from tests.servers.service import Service
from tests.servers.topics import create_topic, produce

# The product, with a watchdog ten times as quick, and a method that hangs while a file exists.
PROGRAM = """
import asyncio, pathlib, sys, time
from streamer.adapters.service import watchdog
from streamer.adapters.kafka.wire import Wire
from streamer.cli.main import main
from streamer.engine.judge.judge import Judge

watchdog.TICK_SECONDS = 0.1
settle, fetch = Judge.settle, Wire.fetch

def settle_or_hang(judge):
    while pathlib.Path("engine-hangs").exists():
        time.sleep(60)
    return settle(judge)

async def fetch_or_hang(wire, *arguments, **options):
    if (once := pathlib.Path("client-hangs")).exists():
        once.unlink()
        await asyncio.Event().wait()
    return await fetch(wire, *arguments, **options)

Judge.settle, Wire.fetch = settle_or_hang, fetch_or_hang
sys.exit(main())
"""


@pytest.fixture
def service(broker, name, write_config, monkeypatch):
    monkeypatch.setattr(service_module, "STREAMER", [sys.executable, "-c", PROGRAM])
    create_topic(broker.address, name)
    config = write_config(
        name=name, kafka={"bootstrap": broker.address}, sources={name: {}}, metrics={"m": {"model": "rate"}}
    )
    with Service(config) as running:
        yield running.wait_until_ready()


def test_a_client_that_hangs_is_replaced(service, broker, name, tmp_path):
    (tmp_path / "client-hangs").touch()
    eventually(lambda: b"stopped making progress" in service.request("/readyz")[1])
    produce(broker.address, name, [(0, None, b"{}")])
    eventually(lambda: service.events_read() == 1)
    service.wait_until_ready().stop()


def test_an_engine_that_hangs_fails_both_probes_and_then_exits(service, broker, name, tmp_path):
    (tmp_path / "engine-hangs").touch()
    produce(broker.address, name, [(0, None, b"{}")])
    eventually(lambda: service.request("/healthz")[0] == 503)
    assert service.request("/readyz")[0] == 503
    assert service.process.wait(60) == 1
    assert "no progress for" in service.log


def test_time_spent_frozen_is_not_held_against_it(service):
    service.process.send_signal(signal.SIGSTOP)
    time.sleep(7)
    service.process.send_signal(signal.SIGCONT)
    assert service.request("/healthz")[0] == 200
    service.wait_until_ready().stop()
