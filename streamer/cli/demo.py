"""`streamer demo`: the embedded service on simulated shop traffic."""

import asyncio
import logging
import tempfile
from argparse import Namespace
from functools import partial
from importlib.resources import files
from itertools import product
from pathlib import Path

import msgspec
import numpy as np

from streamer.adapters.clock import now, pause
from streamer.adapters.embedded.routes import embedded_routes
from streamer.adapters.embedded.run import opened
from streamer.adapters.embedded.service import Embedded
from streamer.adapters.http.server import serving
from streamer.adapters.service.follower import compute
from streamer.adapters.tasks import beside
from streamer.cli.run import until_signalled, with_listen
from streamer.cli.showing import showing
from streamer.cli.tables import stream_name
from streamer.config import Config, parse_config
from streamer.times import MINUTE, SECOND

MEDIAN_MILLISECONDS = {"catalogue": 35, "checkout": 120, "search": 60}
REGIONS = ("eu", "us")
REQUESTS_PER_SECOND = 200
INCIDENT, REPEAT_SECONDS = range(10, 32), 120
HEALTHY, BROKEN = 0.004, 0.08
VISITORS_PER_SECOND, CONVERSION = 400, {"old": 0.10, "new": 0.13}
_CUES = {
    INCIDENT.start: f"a bad release makes {BROKEN:.0%} of checkout's requests fail in eu",
    INCIDENT.stop: "it is rolled back",
}


def main(arguments: Namespace) -> None:
    config = with_listen(parse_config(files("streamer.cli").joinpath("demo.yaml").read_text(), {}), arguments.listen)
    # The alerts are printed, and need not be logged as well.
    logging.getLogger("streamer").setLevel(logging.WARNING)
    with tempfile.TemporaryDirectory(prefix="streamer-") as directory:
        config = config.model_copy(update={"state_dir": Path(directory)})
        until_signalled(lambda stop: _serve(config, stop, may_move=not arguments.listen))


async def _serve(config: Config, stop: asyncio.Event, *, may_move: bool) -> None:
    async with opened(config) as service:
        server = partial(serving, service.status, embedded_routes(service))
        async with showing(service.status, server, may_move=may_move), beside(service.run(stop)) as running:
            print(f"Three services take {REQUESTS_PER_SECOND} requests a second in each of two regions.")
            print(f"An A/B test of a new checkout page gets {VISITORS_PER_SECOND} visitors a second.")
            print(f"An incident begins in {INCIDENT.start} seconds, and every {REPEAT_SECONDS} after.\n", flush=True)
            await _play(service, stop)
            await running


async def _play(service: Embedded, stop: asyncio.Event) -> None:
    judge, random, shown = await service.status.whole(), np.random.default_rng(0), set[str]()
    second, time = 0, 0
    while not stop.is_set():
        # A short stall is made up for, but not a laptop's sleep.
        time = time + SECOND if now() - time < MINUTE else now() // SECOND * SECOND
        await pause(stop, (time - now()) / SECOND)
        await service.take("requests", _requests(random, time, is_broken=second % REPEAT_SECONDS in INCIDENT))
        await service.take("clicks", _visits(random, time))
        alerts = await compute(judge.latest_alerts)
        lines = [f"--- {cue} ---"] if (cue := _CUES.get(second % REPEAT_SECONDS)) else []
        for alert in alerts:
            if alert["id"] not in shown:
                news = f"TEST {alert['alert']}" if "experiment" in alert else f"ALERT {alert['alert']} {alert['state']}"
                lines.append(f"{news} on {stream_name(alert)}: {alert['explanation']}")
        for line in lines:
            print(f"{second:3}s  {line}", flush=True)
        second, shown = second + 1, {alert["id"] for alert in alerts}


def _requests(random: np.random.Generator, time: int, *, is_broken: bool) -> bytes:
    events: list[dict[str, object]] = []
    for (service, median), region in product(MEDIAN_MILLISECONDS.items(), REGIONS):
        is_hit = is_broken and (service, region) == ("checkout", "eu")
        statuses = np.where(random.random(REQUESTS_PER_SECOND) < (BROKEN if is_hit else HEALTHY), 503, 200)
        durations = random.lognormal(np.log(median * (1.5 if is_hit else 1)), 0.5, REQUESTS_PER_SECOND).round(1)
        events += [
            {"ts": time, "service": service, "region": region, "status": status, "duration_ms": duration}
            for status, duration in zip(statuses.tolist(), durations.tolist(), strict=True)
        ]
        if is_hit:
            # So that there are rejected events to look at.
            events[-1]["duration_ms"] = "timeout"
    return msgspec.json.Encoder().encode_lines(events)


def _visits(random: np.random.Generator, time: int) -> bytes:
    events = []
    for number, page in enumerate(random.choice(list(CONVERSION), VISITORS_PER_SECOND).tolist()):
        visit = {"ts": time, "user": f"{time}-{number}"}
        events.append(visit | {"event": "viewed", "page": page})
        if random.random() < CONVERSION[page]:
            events.append(visit | {"event": "ordered"})
    return msgspec.json.Encoder().encode_lines(events)
