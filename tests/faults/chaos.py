"""Live traffic on three brokers and three workers, which are killed, frozen, added and taken away.

python -m tests.faults.chaos [--events 5000000] [--faults 30] [--seed 0]
"""

import argparse
import json
import random
import signal
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from tests.faults.live import LiveProducer
from tests.servers.kafka import Cluster
from tests.servers.processes import eventually
from tests.servers.service import Service, replay_json, streamer
from tests.servers.topics import create_topic, latest_summaries, records_in

PARTITIONS, SERVICES = 6, 50
KINDS = ["kill a worker", "freeze a worker", "kill a broker", "add a worker", "stop a worker"]
SECONDS_BETWEEN_FAULTS, FROZEN_SECONDS, BROKER_DOWN_SECONDS = 11, 14, 15


class Requests:
    """Every service has steady traffic. Each second one begins to fail, for five seconds."""

    def __init__(self, per_second, seed, file):
        self._per_second, self._random, self._file = per_second, np.random.default_rng(seed), file
        self.seen, self.failed = Counter(), Counter()

    def __call__(self, second):
        size = self._per_second
        services = self._random.integers(SERVICES, size=size)
        failures = self._random.random(size) < np.where((second - services) % SERVICES < 5, 0.3, 0.002)
        self.seen.update(services.tolist())
        self.failed.update(services[failures].tolist())
        values = [
            b'{"ts":%d,"service":%d,"status":%d}' % (second * 1000 + number * 1000 // size, service, 200 + 303 * failed)
            for number, (service, failed) in enumerate(zip(services.tolist(), failures.tolist(), strict=True))
        ]
        self._file.write(b"\n".join(values) + b"\n")
        return zip(np.arange(size) / size, values, strict=True)


class Saboteur:
    """Faults overlap, but one broker at most is down at a time, as a cluster of three requires."""

    def __init__(self, cluster, config, stack, seed):
        self._cluster, self._config, self._stack, self._random = cluster, config, stack, random.Random(seed)
        self.workers, self.all_workers, self._repairs = [], [], []
        for _ in range(3):
            self._add_worker()

    def strike(self, kind):
        if kind == "kill a broker":
            broker = self._random.choice(self._cluster.brokers)
            broker.kill()
            self._later(BROKER_DOWN_SECONDS, broker.start)
        elif kind == "add a worker":
            self._add_worker()
        else:
            worker = self.workers.pop(self._random.randrange(len(self.workers)))
            if kind == "freeze a worker":
                worker.process.send_signal(signal.SIGSTOP)
                self._later(FROZEN_SECONDS, lambda: self._thaw(worker))
            elif kind == "kill a worker":
                worker.kill()
                self._later(3, self._add_worker)
            else:
                worker.process.terminate()

    def wait(self, seconds):
        """Mends what is due meanwhile."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if self._repairs and self._repairs[0][0] <= time.monotonic():
                self._repairs.pop(0)[1]()
            for worker in self.workers:
                assert worker.process.poll() is None, worker.log
            time.sleep(0.1)

    def mend_everything(self):
        while self._repairs:
            self.wait(0.5)

    def _thaw(self, worker):
        worker.process.send_signal(signal.SIGCONT)
        self.workers.append(worker)

    def _add_worker(self):
        self.workers.append(self._stack.enter_context(Service(self._config)))
        self.all_workers.append(self.workers[-1])

    def _later(self, seconds, repair):
        self._repairs = sorted([*self._repairs, (time.monotonic() + seconds, repair)], key=lambda each: each[0])


def write_config(directory, address, per_second):
    by = {"by": ["service"], "half_life": "1m", "dispersion": 1}
    drought = f"rate < {per_second / SERVICES * 0.6}"
    config = {
        "name": "chaos",
        "kafka": {"bootstrap": address},
        "sources": {"requests": {"time": "ts"}},
        "metrics": {
            "all": {"model": "proportion", "value": "status >= 500", "by": ["service"]},
            "errors": {"model": "proportion", "value": "status >= 500", "alerts": {"spike": "proportion > 2%"}} | by,
            "traffic": {"model": "rate", "alerts": {"drought": drought}} | by,
        },
    }
    (path := directory / "chaos.yaml").write_text(json.dumps(config))
    return path


def run(cluster, directory, events, faults, seed=0):
    """Returns the numbers of events, of alerts and of alerts that were published again."""
    seconds, address = (faults + 1) * SECONDS_BETWEEN_FAULTS, cluster.address
    per_second, history = -(-events // seconds), directory / "requests.jsonl"
    config = write_config(directory, address, per_second)
    create_topic(address, "requests", PARTITIONS, replicas=3)
    with ExitStack() as stack:
        saboteur = Saboteur(cluster, config, stack, seed)
        for worker in saboteur.workers:
            worker.wait_until_ready()
        with history.open("wb") as file:
            requests = Requests(per_second, seed, file)
            producer = LiveProducer(address, "requests", PARTITIONS, requests, seconds)
            producer.start()
            saboteur.wait(SECONDS_BETWEEN_FAULTS / 2)
            for number in range(faults):
                saboteur.strike(KINDS[number % len(KINDS)])
                saboteur.wait(producer.first_second + (number + 1.5) * SECONDS_BETWEEN_FAULTS - time.time())
            producer.finish()
        ended = producer.first_second + seconds
        saboteur.mend_everything()
        eventually(lambda: all(worker.events_read() == producer.sent for worker in saboteur.workers), 120)
        for worker in saboteur.workers:
            worker.stop()
        for worker in saboteur.all_workers:
            assert "Traceback" not in worker.log, worker.log
    streamer("run", config, "--drain")

    summaries = [each for each in latest_summaries(address, "chaos") if each["metric"] == "all"]
    counts = {int(each["labels"]["service"]): (each["observations"], each["posterior"]["alpha"]) for each in summaries}
    assert counts == {service: (seen, requests.failed[service] + 0.5) for service, seen in requests.seen.items()}
    # Once the producer has ended, the silence is real.
    until = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(ended))
    alerts = [each for each in records_in(address, "chaos.alerts") if each["time"] <= until]
    assert [each for each in alerts if each["alert"] == "drought"] == []
    expected = {each["id"]: each for each in replay_json(config, history) if each["type"] == "alert"}
    found = {each["id"]: each for each in alerts}
    assert len(expected) > seconds
    assert found.keys() == expected.keys(), [(found | expected)[each] for each in found.keys() ^ expected.keys()]
    return producer.sent, len(found), len(alerts) - len(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in (("--events", 5_000_000), ("--faults", 30), ("--seed", 0)):
        parser.add_argument(option, type=int, default=default)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, Cluster(directory) as cluster:
        events, alerts, repeats = run(cluster, Path(directory), arguments.events, arguments.faults, arguments.seed)
    print(f"{events:,} events, each counted once through {arguments.faults} faults, with no false drought.")
    print(f"{alerts:,} alerts, with the ids of a replay; {repeats:,} were published again.")


if __name__ == "__main__":
    main()
