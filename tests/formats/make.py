"""Stores the state of a running service in today's format. Run it once for each new format, and keep the old ones.

python -m tests.formats.make
"""

import json
import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import msgspec

from streamer.engine import codec
from tests.servers.kafka import Broker
from tests.servers.processes import eventually
from tests.servers.service import Service
from tests.servers.topics import consume_partition, create_topic, produce

HERE, TOPIC = Path(__file__).parent, "fixture-events"
SNAPSHOT_AT, STORED_UP_TO = 30, 40
"""In seconds of event time. What came between them is in the log alone."""
STATE_PARTITIONS = [("fixture.deltas", 0), ("fixture.snapshots", 0), ("fixture.snapshots", 1)]
# Nothing listens there, so the alerts stay undelivered.
ENVIRONMENT = {"WEBHOOK_PORT": "9"}


def events(start, end):
    """A hundred a second, each from a new user. The cart fails from the 20th second to the 45th."""
    for number in range(start * 100, end * 100):
        second, service, arm = number // 100, ["cart", "search"][number % 2], "ab"[number // 2 % 2]
        event = {"ts": 1_700_000_000 + second, "service": service, "user": number, "arm": arm, "took": 10 + number % 7}
        event |= {"failed": service == "cart" and 20 <= second < 45}
        yield json.dumps(event | {"bought": number // 4 % 5 < {"a": 1, "b": 2}[arm]}).encode()


def config_in(directory, address=None):
    path = Path(directory) / "config.yaml"
    path.write_text((HERE / "config.yaml").read_text() + (f"kafka: {{bootstrap: '{address}'}}\n" if address else ""))
    return path


def _fill(config, send):
    for start, end in ((0, 25), (25, SNAPSHOT_AT), (SNAPSHOT_AT, STORED_UP_TO)):
        with Service(config) as service:
            send(service.wait_until_ready(), list(events(start, end)))
            eventually(lambda: service.events_read() == end * 100, every=0.01)  # noqa: B023
            if end < STORED_UP_TO:
                service.stop()


def main():
    os.environ |= ENVIRONMENT
    (folder := HERE / str(codec.FORMAT)).mkdir()
    with tempfile.TemporaryDirectory() as directory, Broker(directory) as broker:
        _fill(config_in(directory), lambda to, lines: to.request(f"/api/v1/events/{TOPIC}", b"\n".join(lines)))
        with closing(sqlite3.connect(Path(directory) / ".streamer/state.sqlite")) as database:
            database.execute("VACUUM INTO ?", [str(folder / "state.sqlite")])
        create_topic(broker.address, TOPIC)
        config = config_in(directory, broker.address)
        _fill(config, lambda _, lines: produce(broker.address, TOPIC, [(0, None, line) for line in lines]))
        partitions = [
            [(record.offset, record.value) for record in consume_partition(broker.address, *each)]
            for each in STATE_PARTITIONS
        ]
        (folder / "topics.msgpack").write_bytes(msgspec.msgpack.encode(partitions))


if __name__ == "__main__":
    main()
