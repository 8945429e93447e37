"""Writes the simulated events beside this file: python configs/make_samples.py"""

import gzip
import json
from pathlib import Path

import numpy as np

START = 1_767_261_600  # 2026-01-01T10:00:00Z
DAY = 86_400


def requests(random):
    """Twenty minutes at ten a second. For five of them, checkout's canary fails two requests in five."""
    for time in np.sort(random.uniform(0, 1200, 12_000)).tolist():
        service = "checkout" if random.random() < 0.5 else "search"
        track = "canary" if service == "checkout" and random.random() < 0.25 else "stable"
        has_failed = random.random() < (0.4 if track == "canary" and 600 <= time < 900 else 0.005)
        yield {
            "ts": round(START + time, 1),
            "service": service,
            "rollout": "v2",
            "track": track,
            "path": f"/{service}",
            "status": 503 if has_failed else 200,
            "duration_ms": round(random.lognormal(3.5, 0.6)),
        }


def clicks(random):
    """Two weeks of users, of whom 10% buy on the old page and 14% on the new."""
    for user, time in enumerate(np.sort(random.integers(START, START + 14 * DAY, 6000)).tolist()):
        page, who = ("old", "new")[random.integers(2)], {"userId": f"u{user}"}
        yield who | {"timestamp": time, "event": "Experiment Viewed", "properties": {"variation_name": page}}
        if random.random() < {"old": 0.10, "new": 0.14}[page]:
            order = {"event": "Order Completed", "properties": {"total": round(random.lognormal(3, 0.5), 2)}}
            yield who | {"timestamp": time + int(random.exponential(3600))} | order


if __name__ == "__main__":
    for events in (requests, clicks):
        in_order = sorted(events(np.random.default_rng(0)), key=lambda event: event.get("ts") or event["timestamp"])
        text = "".join(json.dumps(event) + "\n" for event in in_order)
        Path(__file__).with_name(f"{events.__name__}.jsonl.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
