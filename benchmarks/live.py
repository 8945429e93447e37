"""A service that keeps up: its share of a core when little comes, and how soon an alert follows its event.

python -m benchmarks.live [--seconds 45] [--seed 0]
"""

import asyncio
import json
import secrets
import time
from collections import defaultdict
from contextlib import contextmanager

import numpy as np
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from benchmarks.rig import (
    ERRORS,
    PARTITIONS,
    PROGRAM_CORE,
    cpu_seconds,
    options,
    print_head,
    print_row,
    workplace_with_broker,
    write_config,
)
from benchmarks.traffic import REGIONS
from streamer.times import MILLISECOND, parse_time
from tests.servers.processes import eventually
from tests.servers.service import Service, streamer
from tests.servers.topics import create_topic, produce

BUSY_STREAMS, TICKS_PER_SECOND, STEP_MS = 10_000, 10, 1000
WARM_UP_SECONDS, NEW_INCIDENTS_PER_SECOND, SCRAPE_SECONDS = 10, 20, 5
SETTLING_SECONDS, WATCHED_SECONDS = 12, 10
"""The first summaries are left out; one round of later ones is included."""


def labels_of(stream):
    return f"svc-{stream // len(REGIONS)}", REGIONS[stream % len(REGIONS)]


def event(time_ms, stream, has_failed):
    service, region = labels_of(stream)
    return (
        f'{{"ts":{time_ms},"service":"{service}","region":"{region}","status":{503 if has_failed else 200}}}'.encode()
    )


class Live:
    """A running service whose streams have had an event each, and its traffic."""

    def __init__(self, address, topic, config, service, partitions, seed):
        self.service, self.sent = service, 0
        self._address, self._topic, self._name, self._partitions = address, topic, config.stem, partitions
        self._random, self._failures = np.random.default_rng(seed), defaultdict(list)

    async def send(self, per_second, seconds, incidents_per_second=0):
        """After the warm-up, more and more streams fail half their requests. Notes when each failure happened."""
        random, started, size = self._random, time.time(), per_second // TICKS_PER_SECOND
        async with AIOKafkaProducer(bootstrap_servers=self._address, max_batch_size=1 << 19) as producer:
            for tick in range(seconds * TICKS_PER_SECOND):
                await asyncio.sleep(started + tick / TICKS_PER_SECOND - time.time())
                now, streams = int(time.time() * 1000), random.integers(BUSY_STREAMS, size=size)
                is_broken = streams < (tick / TICKS_PER_SECOND - WARM_UP_SECONDS) * incidents_per_second
                failed = random.random(size) < np.where(is_broken, 0.5, 0.005)
                columns, batches = (
                    (streams, failed, random.integers(self._partitions, size=size)),
                    defaultdict(producer.create_batch),
                )
                for stream, has_failed, partition in zip(*(each.tolist() for each in columns), strict=True):
                    batches[partition].append(key=None, value=event(now, stream, has_failed), timestamp=None)
                    if has_failed:
                        self._failures[labels_of(stream)].append(now)
                for partition, batch in batches.items():
                    await producer.send_batch(batch, self._topic, partition=partition)
                self.sent += size

    async def share_of_a_core(self, per_second):
        sending = asyncio.create_task(self.send(per_second, SETTLING_SECONDS + WATCHED_SECONDS))
        await asyncio.sleep(SETTLING_SECONDS)
        before = cpu_seconds(self.service.process)
        await asyncio.sleep(WATCHED_SECONDS)
        share = (cpu_seconds(self.service.process) - before) / WATCHED_SECONDS
        await sending
        return share

    async def delays(self, seconds, is_scraped):
        """In seconds, from the first failure in the deciding step, which is the earliest that could have decided it."""
        delays = []
        async with (
            AIOKafkaConsumer(f"{self._name}.alerts", bootstrap_servers=self._address) as alerts,
            asyncio.TaskGroup() as tasks,
        ):
            sending = tasks.create_task(self.send(50_000, seconds, NEW_INCIDENTS_PER_SECOND))
            if is_scraped:
                tasks.create_task(self._scrape_during(sending))
            while not sending.done():
                fetched = await alerts.getmany(timeout_ms=100)
                for alert in (json.loads(record.value) for records in fetched.values() for record in records):
                    start = parse_time(alert["time"]) // MILLISECOND - STEP_MS
                    times = self._failures[alert["labels"]["service"], alert["labels"]["region"]]
                    if alert["state"] == "firing":
                        delays.append(
                            time.time() - min((each for each in times if each >= start), default=start) / 1000
                        )
        return delays

    async def _scrape_during(self, task):
        while not task.done():
            (status, _), _ = await asyncio.gather(
                asyncio.to_thread(self.service.request, "/metrics"), asyncio.sleep(SCRAPE_SECONDS)
            )
            assert status == 200


@contextmanager
def running(directory, address, streams, partitions, seed):
    topic = f"requests-{secrets.token_hex(4)}"
    create_topic(address, topic, partitions)
    config = write_config(directory, address, topic, metrics={"errors": ERRORS | {"max_streams": 2 * streams}})
    with Service(config, PROGRAM_CORE) as service:
        service.wait_until_ready()
        now = int(time.time() * 1000)
        produce(address, topic, ((each % partitions, None, event(now, each, False)) for each in range(streams)))
        live = Live(address, topic, config, service, partitions, seed)
        yield live
        eventually(lambda: service.events_read() == streams + live.sent)


def main():
    arguments, started = options(__doc__, seconds=45, seed=0), time.perf_counter()
    streamer("--help")
    print(f"`streamer --help` answers in {time.perf_counter() - started:.2f} s.")
    with workplace_with_broker() as (directory, address):
        print_head("events/s", "partitions", "share of a core")
        for per_second, partitions in ((0, PARTITIONS), (10, PARTITIONS), (500, 64), (50_000, PARTITIONS)):
            with running(directory, address, BUSY_STREAMS, partitions, arguments.seed) as live:
                print_row(f"{per_second:,}", str(partitions), f"{asyncio.run(live.share_of_a_core(per_second)):.1%}")
        print_head("streams", "scraped", "alerts", "median delay", "99%", "worst")
        for streams, is_scraped in ((BUSY_STREAMS, False), (100_000, False), (100_000, True)):
            with running(directory, address, streams, PARTITIONS, arguments.seed) as live:
                delays = asyncio.run(live.delays(arguments.seconds, is_scraped))
            figures = (f"{each:.2f} s" for each in np.percentile(delays, [50, 99, 100]))
            print_row(f"{streams:,}", f"every {SCRAPE_SECONDS} s" if is_scraped else "no", f"{len(delays):,}", *figures)


if __name__ == "__main__":
    main()
