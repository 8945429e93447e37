"""Drains one backlog with `streamer run`, Flink SQL, Kafka Streams and Quix Streams, and draws docs/speed.svg.

python -m benchmarks.speed_job [--events 12000000] [--rounds 3] [--seed 0]
"""

import statistics
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt

from benchmarks.rig import (
    PARTITIONS,
    PROGRAM_CORE,
    end_offset,
    follow_log,
    options,
    peak_until_exit,
    print_head,
    print_row,
    workplace_with_broker,
    write_config,
)
from benchmarks.traffic import Traffic
from streamer.times import SECOND
from tests.servers.kafka import jars
from tests.servers.processes import ROOT, pinned_to, program
from tests.servers.service import Service, streamer
from tests.servers.topics import create_topic, latest_summaries, produce

PEERS = Path(__file__).parent / "peers"
OURS = "streamer"
SUMMARY_EVERY = "3s"
"""At the default of ten seconds, the backlog would be gone before the first summary."""
QUIX_SHARE = 30
"""Quix gets a backlog that is this many times shorter."""


def watch(address, config, events):
    """Events a second over the last two thirds, the summaries published in that time, and the whole run's memory.

    A cut has the time at which its folding began, so the last one ends the window.
    """
    with Service(config, PROGRAM_CORE) as service:
        service.wait_for_line("ready, with")
        read, marks, published = 0, [], []
        for cut, _ in follow_log(address, config, events):
            if read >= events // 3 and cut.counters.events:
                marks.append((cut.written_at, read))
                published = published or [end_offset(address, f"{config.stem}.summaries")]
            read += cut.counters.events
        summaries = end_offset(address, f"{config.stem}.summaries") - published[0]
        service.process.terminate()
        memory = peak_until_exit(service.process)
    (started, first), (ended, last) = marks[0], marks[-1]
    return (last - first) / (ended - started) * SECOND, memory, summaries


def run_streamer(directory, address, topic, events, traffic):
    config = write_config(directory, address, topic, summary_every=SUMMARY_EVERY)
    rate, memory, summaries = watch(address, config, events)
    print(f"{OURS} published {summaries:,} summaries while its rate was taken", file=sys.stderr)
    streamer("run", config, "--drain")
    traffic.check(latest_summaries(address, config.stem))
    return rate, memory


def run_peer(directory, *command):
    """A peer prints its own rate."""
    process = subprocess.Popen(
        list(map(str, command)),
        cwd=directory,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        preexec_fn=pinned_to(PROGRAM_CORE),
    )
    memory = peak_until_exit(process)
    return float(process.stdout.read()), memory


def java_peer(directory, folder):
    """Compiles it, and returns its command."""
    class_path, (source,) = jars(PEERS / folder / "pom.xml"), (PEERS / folder).glob("*.java")
    subprocess.run([program("javac"), "-cp", class_path, "-d", directory, source], check=True)
    return program("java"), "-Xmx2g", "-cp", f"{directory}:{class_path}", source.stem


def quix_peer():
    """Installs it apart from the project, whose libraries' versions it may not share, and returns its command."""
    python = ROOT / ".cache/quix/bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "-r", PEERS / "quix/requirements.txt"], check=True)
    return python, PEERS / "quix/peer.py"


def report(results):
    """Returns each program's median rate and peak memory."""
    figures = {
        name: (statistics.median(rate for rate, _ in runs), max(memory for _, memory in runs))
        for name, runs in results.items()
    }
    fastest_peer = max(rate for name, (rate, _) in figures.items() if name != OURS)
    print_head("program", "events/s, median (range)", "against the fastest peer", "peak memory")
    for name, (rate, memory) in figures.items():
        spread = f"{min(results[name])[0]:,.0f} to {max(results[name])[0]:,.0f}"
        print_row(name, f"{rate:,.0f} ({spread})", f"{rate / fastest_peer:.2f}", f"{memory:.0f} MB")
    return figures


def draw(figures, path):
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "speed"}
    chart, panels = plt.subplots(1, 2, sharey=True, figsize=(8, 2.2), layout="constrained")
    colours = ["#1f6feb" if name == OURS else "#9aa4af" for name in figures]
    titles = "Events a second on one core", "Peak memory, MB"
    for panel, title, values in zip(panels, titles, zip(*figures.values(), strict=True), strict=True):
        panel.bar_label(panel.barh(list(figures), values, color=colours), fmt="{:,.0f}", padding=4)
        panel.set(title=title, xticks=[], xlim=(0, 1.3 * max(values)), frame_on=False)
        panel.tick_params(length=0)
    panels[0].invert_yaxis()
    chart.savefig(path, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))


def main():
    arguments = options(__doc__, events=12_000_000, rounds=3, seed=0)
    events, few, traffic = arguments.events, arguments.events // QUIX_SHARE, Traffic(arguments.seed)
    with workplace_with_broker() as (directory, address):
        flink, streams, quix = java_peer(directory, "flink"), java_peer(directory, "streams"), quix_peer()
        create_topic(address, "peer-out")
        for topic, source, size in (("requests", traffic, events), ("few", Traffic(arguments.seed), few)):
            create_topic(address, topic, PARTITIONS)
            produce(address, topic, source.requests(size, PARTITIONS))
        programs = {
            OURS: lambda: run_streamer(directory, address, "requests", events, traffic),
            "Flink SQL": lambda: run_peer(directory, *flink, address, "requests", events),
            "Kafka Streams": lambda: run_peer(directory, *streams, address, "requests", events),
            "Quix Streams": lambda: run_peer(directory, *quix, address, "few", few),
        }
        rounds = [{name: run() for name, run in programs.items()} for _ in range(arguments.rounds)]
    draw(report({name: [each[name] for each in rounds] for name in programs}), ROOT / "docs/speed.svg")


if __name__ == "__main__":
    main()
