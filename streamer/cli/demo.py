"""`streamer demo`: the embedded service on simulated shop traffic."""

import asyncio
import logging
import tempfile
from argparse import Namespace
from contextlib import AsyncExitStack
from importlib.resources import files
from pathlib import Path

import msgspec
import numpy as np

from streamer.adapters.clock import now, pause
from streamer.adapters.embedded.routes import embedded_routes
from streamer.adapters.embedded.run import opened
from streamer.adapters.embedded.service import Embedded
from streamer.adapters.follower import compute
from streamer.adapters.http.server import ListenError, serving
from streamer.alerts import wording
from streamer.cli.run import until_signalled, with_listen
from streamer.cli.tables import stream_name
from streamer.config import Config, parse_config
from streamer.engine.judge.judge import Judge

SERVICES = ("catalogue", "checkout", "search")
REQUESTS_PER_SECOND = 200
SECONDS = 30
INCIDENT = range(6, 14)
HEALTHY, BROKEN = 0.004, 0.1
VISITORS_PER_SECOND, CONVERSION = 400, {"old": 0.10, "new": 0.13}


def main(arguments: Namespace) -> None:
    config = with_listen(parse_config(files("streamer.cli").joinpath("demo.yaml").read_text(), {}), arguments.listen)
    # The alerts are printed, and need not be logged as well.
    logging.getLogger("streamer").setLevel(logging.WARNING)
    with tempfile.TemporaryDirectory(prefix="streamer-") as directory:
        config = config.model_copy(update={"state_dir": Path(directory)})
        until_signalled(lambda stop: _serve(config, stop, may_move=not arguments.listen))


async def _serve(config: Config, stop: asyncio.Event, *, may_move: bool) -> None:
    async with opened(config) as service, AsyncExitStack() as stack:
        try:
            url = await stack.enter_async_context(serving(service.status, embedded_routes(service)))
        except ListenError:
            if not may_move:
                raise
            service.status.config = with_listen(config, "127.0.0.1:0")
            url = await stack.enter_async_context(serving(service.status, embedded_routes(service)))
        print(f"For {SECONDS} seconds, three services take {REQUESTS_PER_SECOND} requests a second each.")
        print(f"An A/B test of a new checkout page gets {VISITORS_PER_SECOND} visitors a second.")
        print(f"Meanwhile, try {url}/api/v1/streams or {url}/metrics\n", flush=True)
        await _play(service, stop)


async def _play(service: Embedded, stop: asyncio.Event) -> None:
    assert service.status.worker
    judge, random, shown = service.status.worker.judge, np.random.default_rng(0), set[str]()
    cues = {
        INCIDENT.start: f"a bad release makes {BROKEN:.0%} of checkout's requests fail",
        INCIDENT.stop: "it is rolled back",
    }
    for second in range(SECONDS):
        if stop.is_set():
            return
        await service.take("requests", _one_second_of_traffic(random, is_broken=second in INCIDENT))
        await service.take("clicks", _one_second_of_visits(random, second))
        lines = [f"--- {cues[second]} ---"] if second in cues else []
        for alert in await compute(judge.latest_alerts):
            if alert["id"] not in shown:
                shown.add(alert["id"])
                news = f"TEST {alert['alert']}" if "experiment" in alert else f"ALERT {alert['alert']} {alert['state']}"
                lines.append(f"{news} on {stream_name(alert)}: {alert['explanation']}")
        if second and second % 2 == 0:
            lines.append(await compute(lambda: _error_rates(judge)))
        for line in lines:
            print(f"{second:3}s  {line}", flush=True)
        await pause(stop, 1)


def _one_second_of_traffic(random: np.random.Generator, *, is_broken: bool) -> bytes:
    events, time = [], now()
    for service in SERVICES:
        failed = random.random(REQUESTS_PER_SECOND) < (BROKEN if is_broken and service == "checkout" else HEALTHY)
        durations = random.lognormal(3.5, 0.5, REQUESTS_PER_SECOND).round(1)
        events += [
            {"ts": time, "service": service, "status": 503 if has_failed else 200, "duration_ms": duration}
            for has_failed, duration in zip(failed.tolist(), durations.tolist(), strict=True)
        ]
    return msgspec.json.Encoder().encode_lines(events)


def _one_second_of_visits(random: np.random.Generator, second: int) -> bytes:
    events, time = [], now()
    for number, page in enumerate(random.choice(list(CONVERSION), VISITORS_PER_SECOND).tolist()):
        visit = {"ts": time, "user": f"{second}-{number}"}
        events.append(visit | {"event": "viewed", "page": page})
        if random.random() < CONVERSION[page]:
            events.append(visit | {"event": "ordered"})
    return msgspec.json.Encoder().encode_lines(events)


def _error_rates(judge: Judge) -> str:
    summaries = [
        each for view in judge.views() if view.name == "errors" for each in view.summaries(view.in_label_order())
    ]
    rates = (f"{each['labels']['service']} {wording.figure(each['estimate'], 'proportion', 2):6}" for each in summaries)
    return "errors: " + "  ".join(rates).rstrip()
