"""How long alerts pause when a worker joins, stops or is killed, with 100,000 streams under live traffic.

python -m benchmarks.handover [--streams 100000] [--rounds 3]
"""

import argparse
import json
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from streamer.engine.judge.records import shard_of
from tests.faults.live import LiveProducer
from tests.servers.kafka import Broker
from tests.servers.processes import eventually
from tests.servers.service import Service
from tests.servers.topics import create_topic

PARTITIONS, SHARDS = 4, 16
SECONDS_TO_SEE_ALL, BROKEN_EACH_SECOND, WATCHED_SECONDS = 4, 200, 22


def traffic(streams):
    """So many streams break each second that every shard has an alert in every step."""

    def events_of(second):
        healthy = [(number, 0) for number in range(second % SECONDS_TO_SEE_ALL, streams, SECONDS_TO_SEE_ALL)]
        broken = [((second * BROKEN_EACH_SECOND + each) % streams, 100) for each in range(BROKEN_EACH_SECOND)]
        rows = broken + healthy
        return (
            (place / len(rows), b'{"ts":%.3f,"pod":%d,"failed":%d}' % (second + place / len(rows), pod, failed))
            for place, (pod, failed) in enumerate(rows)
        )

    return events_of


def publishing_times(address):
    """For each shard, when each of its alerts was first published."""
    consumer, seen, times = Consumer({"bootstrap.servers": address, "group.id": "none"}), set(), defaultdict(list)
    consumer.assign([TopicPartition("handover.alerts", 0, OFFSET_BEGINNING)])
    while messages := consumer.consume(10_000, 5):
        for message in messages:
            if (alert := json.loads(message.value()))["id"] not in seen:
                seen.add(alert["id"])
                times[shard_of(alert, SHARDS)].append(message.timestamp()[1] / 1000)
    consumer.close()
    return times


def longest_pause(times, start):
    """Of any shard, from a second before the change."""
    assert len(times) == SHARDS
    edges = start - 1, start + WATCHED_SECONDS - 2
    return max(
        after - before
        for own in times.values()
        for before, after in pairwise(sorted([*edges, *(each for each in own if edges[0] < each < edges[1])]))
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments, starts = parser.parse_args(), defaultdict(list)
    metric = {"model": "proportion", "value": "failed", "trials": 100, "by": ["pod"], "half_life": "never"}
    metric |= {"dispersion": 1, "max_streams": 2 * arguments.streams, "alerts": {"failing": "proportion > 5%"}}
    with tempfile.TemporaryDirectory() as directory, Broker(directory) as broker, ExitStack() as stack:
        create_topic(broker.address, "pods", PARTITIONS)
        settings = {"name": "handover", "kafka": {"bootstrap": broker.address}, "sources": {"pods": {"time": "ts"}}}
        (config := Path(directory) / "config.yaml").write_text(json.dumps(settings | {"metrics": {"errors": metric}}))
        workers = [stack.enter_context(Service(config)).wait_until_ready()]
        producer = LiveProducer(broker.address, "pods", PARTITIONS, traffic(arguments.streams))
        producer.start()
        eventually(lambda: workers[0].events_read() > 3 * arguments.streams)

        def watch(change, act):
            starts[change].append(time.time())
            act()
            time.sleep(starts[change][-1] + WATCHED_SECONDS - time.time())

        def join():
            workers.append(stack.enter_context(Service(config)))

        watch("nothing", lambda: None)
        for _ in range(arguments.rounds):
            watch("a worker joins", join)
            watch("a worker is stopped", lambda: workers.pop(0).stop())
            watch("a worker joins", join)
            watch("a worker is killed", lambda: workers.pop(0).kill())
        producer.finish()
        workers[0].stop()
        times = publishing_times(broker.address)
    print("| change | times | longest pause in any shard's alerts |\n| --- | --- | --- |")
    for change, moments in starts.items():
        print(f"| {change} | {len(moments)} | {max(longest_pause(times, each) for each in moments):.1f} s |")


if __name__ == "__main__":
    main()
