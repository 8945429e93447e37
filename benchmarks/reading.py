"""What readers cost an embedded service: how much scrapes delay alerts, and how long a page of streams takes.

python -m benchmarks.reading [--streams 100000] [--seconds 30]
"""

import argparse
import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import numpy as np

from streamer.times import SECOND, parse_time
from tests.servers.processes import eventually
from tests.servers.service import Service

EVENTS, TICK_SECONDS, EVENTS_PER_TICK = "/api/v1/events/requests", 0.05, 500
QUERIES = [
    "sort=name",
    "q=svc-77",
    "label.region=r1",
    "sort=state",
    "sort=-observations",
    "sort=-estimate",
    "sort=-probability",
]


def config(streams):
    errors = {
        "model": "proportion",
        "value": "failed",
        "by": ["service", "region"],
        "half_life": "10m",
        "dispersion": 1,
    }
    errors |= {"max_streams": 2 * streams, "alerts": {"spike": "proportion > 2%"}}
    return {"max_series": 6 * streams, "sources": {"requests": {"grace": "0s"}}, "metrics": {"errors": errors}}


def post(service, streams, failed):
    lines = (
        f'{{"service":"svc-{stream // 5}","region":"r{stream % 5}","failed":{int(has_failed)}}}'
        for stream, has_failed in zip(streams.tolist(), failed.tolist(), strict=True)
    )
    assert service.request(EVENTS, "\n".join(lines).encode())[0] == 200


def alert_delays(service, streams, seconds, to_break):
    """From the end of the step that decided each alert until it can be read. A stream breaks in every step."""
    random, delays, started, broken_in = np.random.default_rng(0), {}, time.time(), None
    while (now := time.time()) < started + seconds:
        post(service, random.integers(streams, size=EVENTS_PER_TICK), random.random(EVENTS_PER_TICK) < 0.005)
        if broken_in != int(now):
            post(service, np.full(100, next(to_break)), np.ones(100))
            broken_in = int(now)
        for alert in json.loads(service.request("/api/v1/alerts/history?limit=10")[1])["items"]:
            if (decided := parse_time(alert["time"]) / SECOND) > started:
                delays.setdefault(alert["id"], time.time() - decided)
        time.sleep(max(now + TICK_SECONDS - time.time(), 0))
    return f"{len(delays)} alerts, median {np.median([*delays.values()]):.2f} s, worst {max(delays.values()):.2f} s"


def timed(service, path):
    started = time.monotonic()
    status, body = service.request(path)
    assert status == 200, body
    return time.monotonic() - started, body.count(b"\nstreamer_")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=100_000)
    parser.add_argument("--seconds", type=int, default=30)
    streams, seconds = vars(parser.parse_args()).values()
    random, to_break = np.random.default_rng(1), count()
    with tempfile.TemporaryDirectory() as directory, ThreadPoolExecutor() as pool:
        (path := Path(directory) / "config.yaml").write_text(json.dumps(config(streams)))
        with Service(path) as service:
            for part in np.array_split(random.permutation(streams), streams // 50_000 + 1):
                post(service, part, np.zeros(len(part)))
            eventually(lambda: json.loads(service.request("/api/v1/streams?limit=1")[1])["total"] == streams)
            print("undisturbed:", alert_delays(service, streams, seconds, to_break))
            watching, scrapes = pool.submit(alert_delays, service, streams, seconds, to_break), []
            while not watching.done():
                scrapes.append(timed(service, "/metrics"))
            print("scraped without a pause:", watching.result())
            duration, series = np.median(scrapes, axis=0)
            print(f"{len(scrapes)} scrapes of {series:,.0f} series: median {duration:.2f} s")
            for query in QUERIES:
                durations = [timed(service, f"/api/v1/streams?limit=50&{query}")[0] for _ in range(5)]
                print(f"a page of 50 with {query}: median {np.median(durations) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
