"""How soon the page answers with many streams, and what its history costs a service that nobody looks at.

python -m benchmarks.page [--streams 100000] [--rounds 5] [--idle-seconds 90]
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import numpy as np

from tests.page.browser import chromium
from tests.servers.processes import eventually
from tests.servers.service import Service

IDLE_STREAMS = 10_000
# Playwright's own waits back off, and would add up to half a second.
UNTIL = """([selector, text]) => new Promise(function look(done) {
    document.querySelector(selector)?.textContent.includes(text) ? done() : requestAnimationFrame(() => look(done));
})"""
FIRST_ROW = ".streams tbody tr"


@contextmanager
def service_with(streams):
    """Stream 1 has the most events, and stream 2 the most failures. Steps go on closing while it is idle."""
    metric = {"by": ["service", "region"], "model": "proportion", "value": "failures", "trials": "requests"}
    metric |= {"half_life": "10m", "max_streams": 2 * streams, "alerts": {"spike": "proportion > 20%"}}
    with tempfile.TemporaryDirectory() as directory:
        config = Path(directory) / "config.yaml"
        config.write_text(json.dumps({"sources": {"requests": {}}, "metrics": {"errors": metric}}))
        failures = np.random.default_rng(1).binomial(1000, 0.01, streams).tolist()
        failures[2] = 100
        events = [
            {"service": f"s{each:07}", "region": f"r{each % 10}", "failures": failures[each], "requests": 1000}
            for each in [*range(streams), 1]
        ]
        with Service(config) as service:
            for start in range(0, len(events), 100_000):
                body = msgspec.json.Encoder().encode_lines(events[start : start + 100_000])
                assert service.request("/api/v1/events/requests", body)[0] == 200
            yield service


def answers(streams, rounds):
    """Each round is a browser with nothing in its cache."""
    seconds = defaultdict(list)
    with service_with(streams) as service, chromium() as browser:
        # This builds no index of the streams, so the first round pays for that.
        eventually(
            lambda: service.request("/page/stream?metric=errors&label.service=s0000001&label.region=r1")[0] == 200
        )
        time.sleep(5)
        for _ in range(rounds):
            with closing(browser.new_page()) as page:
                for step, taken in one_visit(page, service.url, f"s{streams - 1:07}"):
                    seconds[step].append(taken)
    print(f"| With {streams:,} streams | Median | Worst |\n| --- | --- | --- |")
    for step, times in seconds.items():
        print(f"| {step} | {statistics.median(times):.2f} s | {max(times):.2f} s |")


def one_visit(page, url, last):
    steps = {
        "From the address to the first rows": (lambda: page.goto(url, wait_until="commit"), FIRST_ROW, "s0000000"),
        "Sort by events": (lambda: page.click("th button >> text=Events"), FIRST_ROW, "s0000001"),
        "Sort by estimate": (lambda: page.click("th button >> text=Estimate"), FIRST_ROW, "s0000002"),
        "Search": (lambda: page.fill("input", last), FIRST_ROW, last),
        "Open a stream": (lambda: page.click(f"{FIRST_ROW} a"), "figcaption", "Estimate"),
    }
    for step, (act, *sign) in steps.items():
        started = time.perf_counter()
        act()
        page.evaluate(UNTIL, sign)
        yield step, time.perf_counter() - started


def idle(seconds):
    with service_with(IDLE_STREAMS) as service:
        time.sleep(5)
        cpu, memory = usage(service.process.pid)
        time.sleep(seconds)
        later_cpu, later_memory = usage(service.process.pid)
    print(
        f"Idle with {IDLE_STREAMS:,} streams for {seconds} s: {(later_cpu - cpu) / seconds:.1%} of a core, "
        f"and {later_memory - memory:.0f} MB more than at first"
    )


def usage(pid):
    """Seconds of CPU, and resident megabytes."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    ticks, pages = int(fields[11]) + int(fields[12]), int(fields[21])
    return ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--idle-seconds", type=int, default=90)
    arguments = parser.parse_args()
    answers(arguments.streams, arguments.rounds)
    if arguments.idle_seconds:
        idle(arguments.idle_seconds)


if __name__ == "__main__":
    main()
