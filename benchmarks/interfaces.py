"""The speed job's events by the other ways in: files of two sizes, and HTTP.

python -m benchmarks.interfaces [--events 10000000] [--seed 0]
"""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import duckdb

from benchmarks.rig import (
    PROGRAM_CORE,
    options,
    peak_megabytes,
    peak_until_exit,
    print_head,
    print_row,
    workplace,
    write_config,
)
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


def posts(config, events, batch, clients):
    """Events a second over the last two thirds, and peak memory. Each client waits for its answer."""
    bodies = iter([b"\n".join(events[start : start + batch]) for start in range(0, len(events), batch)])
    times = []

    def send(address):
        connection = HTTPConnection(address)
        for body in bodies:
            connection.request("POST", "/api/v1/events/requests", body)
            assert json.load(connection.getresponse())["events"] == batch
            times.append(time.perf_counter())

    with Service(config, PROGRAM_CORE) as service, ThreadPoolExecutor(clients) as pool:
        list(pool.map(send, [service.wait_until_ready().address] * clients))
        assert service.events_read() == len(events)
        times = times[len(times) // 3 :]
        return (len(times) - 1) * batch / (times[-1] - times[0]), peak_megabytes(service.process)


def main():
    arguments = options(__doc__, events=10_000_000, seed=0)
    with workplace() as directory:
        config = write_config(directory, None, "requests")
        # The first run on a machine compiles the detector.
        list(files(directory, config, 1000, arguments.seed))
        print_head("way in", "events", "seconds", "against DuckDB", "peak memory")
        for size in (arguments.events // 10, arguments.events):
            rows = list(files(directory, config, size, arguments.seed))
            for way, seconds, memory in rows:
                print_row(way, f"{size:,}", f"{seconds:.1f}", f"{seconds / rows[0][1]:.1f}", f"{memory:.0f} MB")
        print_head("events in a request", "clients", "events/s", "peak memory")
        events = [value for _, _, value in Traffic(arguments.seed).requests(3_000_000, 1)]
        for batch, clients, requests in (
            (1, 1, 1000),
            (1000, 1, 1500),
            (1000, 8, 3000),
            (1000, 32, 3000),
            (50_000, 1, 60),
        ):
            rate, memory = posts(write_config(directory, None, "requests"), events[: batch * requests], batch, clients)
            print_row(f"{batch:,}", str(clients), f"{rate:,.0f}", f"{memory:.0f} MB")


if __name__ == "__main__":
    main()
