"""Drains one backlog with `streamer run` and with Flink SQL, each on one core, with the broker on another.

python -m benchmarks.speed_job [--events 12000000] [--rounds 3] [--seed 0]
"""

import argparse
import json
import os
import re
import secrets
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.traffic import Traffic
from tests.servers.kafka import Broker, jars
from tests.servers.processes import pinned_to, program
from tests.servers.service import Service, streamer
from tests.servers.topics import create_topic, latest_summaries, produce, records_in

HERE = Path(__file__).parent
BROKER_CORE, PROGRAM_CORE = sorted(os.sched_getaffinity(0))[:2]
PARTITIONS = 4
CHANGE, THRESHOLD = "proportion > 1%", {"kind": "threshold", "when": "proportion > 1%"}


def peak_megabytes(pid):
    """0 once it has ended. What `wait4` reports would include this process's own memory, from before the exec."""
    peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(peak[1]) * 1024 / 1e6 if peak else 0


def peak_until_exit(process):
    memory = 0
    while process.poll() is None:
        memory = max(memory, peak_megabytes(process.pid))
        time.sleep(0.02)
    assert process.returncode == 0
    return memory


def write_config(directory, name, address, topic, alert=CHANGE):
    """Everything that it leaves out has its default."""
    metric = {"model": "proportion", "value": "status >= 500", "by": ["service", "region"], "half_life": "never"}
    config = {
        "name": name,
        **({"kafka": {"bootstrap": address}} if address else {}),
        "sources": {topic: {"time": "ts"}},
        "metrics": {"errors": metric | {"alerts": {"high": alert} if alert else {}}},
    }
    (path := directory / f"{name}.yaml").write_text(json.dumps(config))
    return path


def watch(config, events):
    """Events a second over the last two thirds, and the peak memory of the whole run, its last snapshot included."""
    with Service(config, PROGRAM_CORE) as service:
        marks = []
        while not marks or marks[-1][1] < events:
            read = service.events_read()
            if read >= events // 3 and (not marks or read > marks[-1][1]):
                marks.append((time.perf_counter(), read))
            time.sleep(0.05)
        service.process.terminate()
        memory = peak_until_exit(service.process)
    (started, first), (ended, last) = marks[0], marks[-1]
    return (last - first) / (ended - started), memory


def run_streamer(address, topic, events, traffic, directory, alert):
    name = f"job-{secrets.token_hex(4)}"
    config = write_config(Path(directory), name, address, topic, alert)
    result = watch(config, events)
    streamer("run", config, "--drain")
    traffic.check(latest_summaries(address, name))
    assert sum(record["count"] for record in records_in(address, f"{name}.rejected")) == traffic.bad
    return result


def run_flink(address, topic, events, directory):
    class_path = jars(HERE / "peers/flink/pom.xml")
    subprocess.run(
        [program("javac"), "-cp", class_path, "-d", directory, HERE / "peers/flink/FlinkPeer.java"], check=True
    )
    command = [program("java"), "-Xmx2g", "-cp", f"{directory}:{class_path}", "FlinkPeer", address, topic, str(events)]
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, preexec_fn=pinned_to(PROGRAM_CORE)
    )
    memory = peak_until_exit(process)
    return float(process.stdout.read()), memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in (("--events", 12_000_000), ("--rounds", 3), ("--seed", 0)):
        parser.add_argument(option, type=int, default=default)
    arguments = parser.parse_args()
    events = arguments.events
    with tempfile.TemporaryDirectory() as directory, Broker(directory, BROKER_CORE) as broker:
        address = broker.address
        traffic = {"clean": Traffic(arguments.seed), "dirty": Traffic(arguments.seed, bad_every=1000)}
        create_topic(address, "peer-out")
        for topic, each in traffic.items():
            create_topic(address, topic, PARTITIONS)
            produce(address, topic, each.requests(events, PARTITIONS))
        os.sched_setaffinity(0, {BROKER_CORE})

        def ours(topic, alert):
            return lambda: run_streamer(address, topic, events, traffic[topic], directory, alert)

        programs = {
            "Flink SQL": lambda: run_flink(address, "clean", events, directory),
            "streamer, change alert": ours("clean", CHANGE),
            "streamer, threshold alert": ours("clean", THRESHOLD),
            "streamer, no alert": ours("clean", None),
            "streamer, change alert, 1 bad line in 1,000": ours("dirty", CHANGE),
        }
        rounds = [{name: run() for name, run in programs.items()} for _ in range(arguments.rounds)]
    report({name: [each[name] for each in rounds] for name in programs})


def report(results):
    flink = statistics.median(rate for rate, _ in results["Flink SQL"])
    print("| program | events/s, median (range) | against Flink | peak memory |\n| --- | --- | --- | --- |")
    for name, runs in results.items():
        rates, memories = zip(*runs, strict=True)
        median, spread = statistics.median(rates), f"{min(rates):,.0f} to {max(rates):,.0f}"
        print(f"| {name} | {median:,.0f} ({spread}) | {median / flink:.2f} | {max(memories):.0f} MB |")


if __name__ == "__main__":
    main()
