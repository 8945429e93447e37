"""Measures the CPU time that workers, which are already running, spend on a backlog that appears all at once."""

import secrets
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from confluent_kafka import Producer

from benchmarks.rig import PROGRAM_CORE, cpu_seconds, end_offset, follow_log, peak_until_exit, write_config
from tests.servers.processes import eventually
from tests.servers.service import Service
from tests.servers.topics import create_topic, latest_summaries, with_admin


@dataclass(frozen=True)
class Drained:
    cpu_seconds: float
    seconds_to_stop: float
    """For a snapshot and a summary of every stream."""
    peak_megabytes: float
    log_bytes: int
    summaries: list
    config: Path


def drain(directory, address, records, settings, *, workers=1, warm_up=0, batch_events=10_000):
    """`records` are (partition, key, value), of which the first `warm_up` are not measured.

    Summaries wait for the stop, so that none comes by chance.
    """
    topic = f"requests-{secrets.token_hex(4)}"
    partitions = 1 + max(partition for partition, _, _ in records)
    create_topic(address, topic, partitions)
    source = {topic: {"time": "ts", "idle": "never"}}
    config = write_config(directory, address, topic, sources=source, summary_every="1h", **settings)
    with ExitStack() as stack:
        services = [stack.enter_context(Service(config, PROGRAM_CORE)) for _ in range(workers)]
        eventually(lambda: _have_shared_out(address, config.stem, services), 120, every=0.5)
        for part in filter(None, (records[:warm_up], records[warm_up:])):
            with _held_back(address, topic, partitions):
                _produce(address, topic, part, batch_events)
                offset, before = end_offset(address, f"{config.stem}.deltas"), _cpu_once_quiet(services)
            log_bytes = sum(size for _, size in follow_log(address, config, len(part), offset))
        spent, stopping = _cpu_once_quiet(services) - before, time.perf_counter()
        for service in services:
            service.process.terminate()
        memory = max(peak_until_exit(service.process) for service in services)
    stopping = time.perf_counter() - stopping
    return Drained(spent, stopping, memory, log_bytes, latest_summaries(address, config.stem), config)


@contextmanager
def _held_back(address, topic, partitions):
    """Nothing can be read beyond a transaction that is still open."""
    gate = Producer(
        {"bootstrap.servers": address, "transactional.id": topic, "transaction.timeout.ms": 600_000, "log_level": 3}
    )
    gate.init_transactions()
    gate.begin_transaction()
    for partition in range(partitions):
        gate.produce(topic, b"", partition=partition)
    gate.flush()
    yield
    gate.abort_transaction()


def _produce(address, topic, records, batch_events):
    batching = {"batch.size": 256 << 10, "batch.num.messages": batch_events, "linger.ms": 1000}
    producer = Producer({"bootstrap.servers": address, "compression.type": "lz4", **batching})
    for start in range(0, len(records), 100_000):
        for partition, key, value in records[start : start + 100_000]:
            producer.produce(topic, value, key, partition)
        producer.flush()


def _have_shared_out(address, name, services):
    if any(service.request("/readyz")[0] != 200 for service in services):
        return False
    (response,) = with_admin(address, lambda admin: admin.describe_consumer_groups([name]))
    (group,) = response.to_object()["groups"]
    return group["state"] == "Stable" and len(group["members"]) == len(services)


def _cpu_once_quiet(services):
    """The workers' CPU seconds, once each has had time to read the log and none is found running any more."""
    time.sleep(0.25)
    calm = 0
    while calm < 10:
        threads = [path for service in services for path in Path(f"/proc/{service.process.pid}/task").glob("*/stat")]
        calm = 0 if any(") R " in path.read_text() for path in threads) else calm + 1
        time.sleep(0.003)
    return sum(cpu_seconds(service.process) for service in services)
