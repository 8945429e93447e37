"""Two workers under label sets that come and go: memory, series and the size of the topics must level off.

python -m tests.faults.soak [--minutes 30] [--label-sets 1000000]
"""

import argparse
import json
import re
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tests.faults.live import LiveProducer
from tests.servers.kafka import Broker
from tests.servers.processes import eventually
from tests.servers.service import Service
from tests.servers.topics import create_topic

PARTITIONS, LIFE_SECONDS = 4, 5
ROLES = ("deltas", "snapshots", "summaries")
COLUMNS = ("memory, MB", "series", *(f"{role}, MB" for role in ROLES))
TOLERATED_GROWTH = 1.15


def pods(per_second):
    """Each lives for five seconds, with an event in each. One in 10,000 fails, and so fires an alert."""

    def events_of(second):
        numbers = range((second - LIFE_SECONDS) * per_second, second * per_second)
        for place, number in enumerate(numbers):
            fraction = place / len(numbers)
            event = {"ts": second + fraction, "pod": f"web-{number:x}", "failed": 0 if number % 10_000 else 50}
            yield fraction, json.dumps(event)

    return events_of


def megabytes_on_disk(broker, role):
    total = 0
    for segment in broker.directory.glob(f"soak.{role}-*/*.log"):
        with suppress(FileNotFoundError):
            total += segment.stat().st_size
    return total / 1e6


def measure(broker, workers):
    statuses = (Path(f"/proc/{worker.process.pid}/status").read_text() for worker in workers)
    memory = sum(int(re.search(r"VmRSS:\s+(\d+)", status)[1]) * 1024 / 1e6 for status in statuses)
    series = sum(worker.request("/metrics")[1].count(b"\nstreamer_") for worker in workers)
    return memory, series, *(megabytes_on_disk(broker, role) for role in ROLES)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=30)
    parser.add_argument("--label-sets", type=int, default=1_000_000)
    arguments = parser.parse_args()
    seconds = arguments.minutes * 60
    metric = {"model": "proportion", "value": "failed", "trials": 100, "by": ["pod"], "half_life": "1m"}
    metric |= {"expire_after": "20s", "dispersion": 1, "alerts": {"failing": "proportion > 5%"}}
    with tempfile.TemporaryDirectory() as directory, Broker(directory) as broker:
        create_topic(broker.address, "pods", PARTITIONS)
        settings = {"name": "soak", "kafka": {"bootstrap": broker.address}, "sources": {"pods": {"time": "ts"}}}
        (config := Path(directory) / "soak.yaml").write_text(json.dumps(settings | {"metrics": {"errors": metric}}))
        with Service(config) as one, Service(config) as other:
            workers = [one.wait_until_ready(), other.wait_until_ready()]
            events_of = pods(-(-arguments.label_sets // seconds))
            producer = LiveProducer(broker.address, "pods", PARTITIONS, events_of, seconds)
            producer.start()
            samples = []
            while producer.is_alive():
                samples.append(measure(broker, workers))
                time.sleep(15)
            producer.finish()
            eventually(lambda: one.events_read() == producer.sent)
            for worker in workers:
                worker.stop()
    report(samples, arguments.minutes)


def report(samples, minutes):
    """A broker frees disk every five minutes, so sizes rise and fall, and only their peaks can be compared."""
    size = len(samples) / 6
    peaks = [list(map(max, *samples[round(part * size) : round((part + 1) * size)])) for part in range(6)]
    print(f"| peak up to minute | {' | '.join(COLUMNS)} |\n{'| --- ' * (len(COLUMNS) + 1)}|")
    for part, row in enumerate(peaks, 1):
        print(f"| {part * minutes / 6:g} | {' | '.join(f'{each:,.0f}' for each in row)} |")
    for name, middle, last in zip(COLUMNS, map(max, *peaks[2:4]), map(max, *peaks[4:]), strict=True):
        assert last <= middle * TOLERATED_GROWTH, f"{name} is still growing"


if __name__ == "__main__":
    main()
