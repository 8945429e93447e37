"""The speed job's events by the other ways in, at two sizes, each on one core.

python -m benchmarks.interfaces [--events 10000000] [--seed 1]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

from benchmarks.speed_job import BROKER_CORE, PROGRAM_CORE, peak_megabytes, peak_until_exit, write_config
from benchmarks.traffic import Traffic
from tests.servers.processes import pinned_to
from tests.servers.service import STREAMER, Service

GROUP_BY = """
import duckdb, sys
duckdb.sql("SET threads = 1; SET enable_progress_bar = false")
duckdb.sql(f"SELECT service, region, count(*), sum((status >= 500)::INT) FROM '{sys.argv[1]}' GROUP BY ALL").fetchall()
"""
DATA_FRAME = "import pandas, streamer, sys; streamer.replay(sys.argv[1], pandas.read_parquet(sys.argv[2]))"


def timed(*command, output=subprocess.DEVNULL):
    """Seconds from start to exit, and peak memory."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL, preexec_fn=pinned_to(PROGRAM_CORE))
    memory = peak_until_exit(process)
    return time.perf_counter() - started, memory


def files(directory, config, size, seed):
    traffic, lines, output = Traffic(seed), directory / "events.jsonl", directory / "output"
    with lines.open("wb") as file:
        file.writelines(value + b"\n" for _, _, value in traffic.requests(size, 1))
    yield "DuckDB's `GROUP BY`, JSON Lines", *timed(sys.executable, "-c", GROUP_BY, lines)
    for name, suffix in (("JSON Lines", ".jsonl"), ("CSV", ".csv"), ("Parquet", ".parquet")):
        path = lines.with_suffix(suffix)
        if path != lines:
            duckdb.sql(f"SET enable_progress_bar = false; COPY (FROM '{lines}') TO '{path}'")
        with output.open("w") as file:
            yield f"`replay`, {name}", *timed(*STREAMER, "replay", "--json", config, path, output=file)
        traffic.check(each for each in map(json.loads, output.read_text().splitlines()) if each["type"] == "summary")
    yield "`streamer.replay`, a DataFrame, with loading it", *timed(sys.executable, "-c", DATA_FRAME, config, path)


def posts(config, batch, requests, seed):
    """Events a second over the last two thirds, from one client that waits for each answer."""
    events = [value for _, _, value in Traffic(seed).requests(batch * requests, 1)]
    bodies = [b"\n".join(events[start : start + batch]) for start in range(0, len(events), batch)]
    with Service(config, PROGRAM_CORE) as service:
        times = []
        for body in bodies:
            assert service.request("/api/v1/events/requests", body)[0] == 200
            times.append(time.perf_counter())
        assert service.events_read() == len(events)
        first = requests // 3
        return (requests - 1 - first) * batch / (times[-1] - times[first]), peak_megabytes(service.process.pid)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {BROKER_CORE})
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        config = write_config(directory, "files", None, "requests")
        print("| way in | events | seconds | against DuckDB | peak memory |\n" + "| --- " * 5 + "|")
        for size in (arguments.events // 10, arguments.events):
            rows = list(files(directory, config, size, arguments.seed))
            for way, seconds, memory in rows:
                print(
                    f"| {way} | {size:,} | {seconds:.1f} | {seconds / rows[0][1]:.1f} | {memory:.0f} MB |", flush=True
                )
        print("\n| events in a request | events/s | peak memory |\n" + "| --- " * 3 + "|")
        for batch, requests in ((1, 1000), (1000, 1500), (50_000, 60)):
            config = write_config(Path(tempfile.mkdtemp(dir=directory)), "http", None, "requests")
            rate, memory = posts(config, batch, requests, arguments.seed)
            print(f"| {batch:,} | {rate:,.0f} | {memory:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
