"""What the benchmarks of the service share. The program has one core, and the broker and the clients another."""

import argparse
import json
import os
import re
import secrets
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

from confluent_kafka import Consumer, TopicPartition

from streamer.engine import codec
from streamer.engine.log import Cut, Entry
from tests.servers.kafka import Broker

BROKER_CORE, PROGRAM_CORE = sorted(os.sched_getaffinity(0))[:2]
PARTITIONS = 4
ERRORS = {
    "model": "proportion",
    "value": "status >= 500",
    "by": ["service", "region"],
    "half_life": "never",
    "alerts": {"high": "proportion > 1%"},
}


def options(description, **defaults):
    parser = argparse.ArgumentParser(description=description)
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    return parser.parse_args()


@contextmanager
def workplace():
    os.sched_setaffinity(0, {BROKER_CORE})
    with tempfile.TemporaryDirectory() as directory:
        yield Path(directory)


@contextmanager
def workplace_with_broker():
    with workplace() as directory, Broker(directory, BROKER_CORE) as broker:
        yield directory, broker.address


def write_config(directory, address, topic, **settings):
    """The speed job under a new name, which is the file's. Everything that it leaves out has its default."""
    name = f"job-{secrets.token_hex(4)}"
    config = {
        "name": name,
        **({"kafka": {"bootstrap": address}} if address else {"state_dir": str(directory / name)}),
        "sources": {topic: {"time": "ts"}},
        "metrics": {"errors": ERRORS},
    }
    (path := directory / f"{name}.yaml").write_text(json.dumps(config | settings))
    return path


def follow_log(address, config, events, offset=0):
    """The cuts that count, each with its size, up to that many events. Asking a worker would add to its work."""
    settings = {"bootstrap.servers": address, "group.id": "benchmark", "enable.auto.commit": False, "log_level": 0}
    last_ids, deadline = {}, time.monotonic() + 300
    with closing(Consumer(settings | {"auto.offset.reset": "earliest"})) as consumer:
        consumer.assign([TopicPartition(f"{config.stem}.deltas", 0, offset)])
        while events > 0:
            record = consumer.poll(120)
            assert record and not record.error() and time.monotonic() < deadline, f"{events:,} events never came"
            cut = codec.decode(record.value(), Entry)
            if isinstance(cut, Cut) and cut.parent == last_ids.get(cut.partition, cut.parent):
                last_ids[cut.partition], events = cut.progress.cut_id, events - cut.counters.events
                yield cut, len(record.value())


def end_offset(address, topic):
    with closing(Consumer({"bootstrap.servers": address, "group.id": "benchmark"})) as consumer:
        return consumer.get_watermark_offsets(TopicPartition(topic, 0))[1]


def cpu_seconds(process):
    """Of all its threads, in the program and in the kernel."""
    times = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, times)) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(process):
    """0 once it has ended. What `wait4` reports would include this process's own memory, from before the exec."""
    peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(peak[1]) * 1024 / 1e6 if peak else 0


def peak_until_exit(process):
    memory = 0
    while process.poll() is None:
        memory = max(memory, peak_megabytes(process))
        time.sleep(0.02)
    assert process.returncode == 0
    return memory


def print_head(*titles):
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)
