"""How soon after the event that decided it an alert is on its topic, live at 50,000 events a second.

python -m benchmarks.alert_latency [--seconds 90]
"""

import argparse
import asyncio
import json
import os
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from benchmarks.speed_job import BROKER_CORE, PARTITIONS, PROGRAM_CORE, write_config
from benchmarks.traffic import REGIONS
from streamer.times import MILLISECOND, parse_time
from tests.servers.kafka import Broker
from tests.servers.service import Service
from tests.servers.topics import create_topic

PER_SECOND, TICKS_PER_SECOND, STREAMS = 50_000, 50, 10_000
STEP_MS, GRACE_MS, WARM_UP_SECONDS, NEW_INCIDENTS_PER_SECOND = 1000, 2000, 15, 20


async def send(address, seconds, failures):
    """After the warm-up, more and more streams fail half their requests. Notes when each failure happened."""
    random, started, size = np.random.default_rng(0), time.time(), PER_SECOND // TICKS_PER_SECOND
    async with AIOKafkaProducer(bootstrap_servers=address, max_batch_size=1 << 19) as producer:
        for tick in range(seconds * TICKS_PER_SECOND):
            await asyncio.sleep(started + tick / TICKS_PER_SECOND - time.time())
            now, streams = int(time.time() * 1000), random.integers(STREAMS, size=size)
            is_broken = streams < (tick / TICKS_PER_SECOND - WARM_UP_SECONDS) * NEW_INCIDENTS_PER_SECOND
            failed = random.random(size) < np.where(is_broken, 0.5, 0.005)
            batch = producer.create_batch()
            for stream, has_failed in zip(streams.tolist(), failed.tolist(), strict=True):
                service, region = f"svc-{stream // len(REGIONS)}", REGIONS[stream % len(REGIONS)]
                event = (
                    f'{{"ts":{now},"service":"{service}","region":"{region}","status":{503 if has_failed else 200}}}'
                )
                batch.append(key=None, value=event.encode(), timestamp=None)
                if has_failed:
                    failures[service, region].append(now)
            await producer.send_batch(batch, "requests", partition=tick % PARTITIONS)
    return seconds * PER_SECOND / (time.time() - started)


async def measure(address, seconds):
    failures, delays = defaultdict(list), []
    async with AIOKafkaConsumer("live.alerts", bootstrap_servers=address, auto_offset_reset="earliest") as alerts:
        sending = asyncio.create_task(send(address, seconds, failures))
        while not sending.done():
            for records in (await alerts.getmany(timeout_ms=100)).values():
                for alert in (json.loads(record.value) for record in records):
                    step_end = parse_time(alert["time"]) // MILLISECOND
                    times = failures[alert["labels"]["service"], alert["labels"]["region"]]
                    if alert["state"] == "firing":
                        # The step's first failure is the earliest event that could have decided it.
                        earliest = min(
                            (each for each in times if each >= step_end - STEP_MS), default=step_end - STEP_MS
                        )
                        delays.append(time.time() * 1000 - earliest)
    return await sending, np.array(delays)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=90)
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as directory, Broker(directory, BROKER_CORE) as broker:
        create_topic(broker.address, "requests", PARTITIONS)
        with Service(write_config(Path(directory), "live", broker.address, "requests"), PROGRAM_CORE) as service:
            service.wait_until_ready()
            os.sched_setaffinity(0, {BROKER_CORE})
            rate, delays = asyncio.run(measure(broker.address, seconds))
    median, high, worst = np.percentile(delays, [50, 99, 100]) / 1000
    print(f"{rate:,.0f} events/s, {len(delays):,} alerts: median {median:.2f} s, 99% {high:.2f} s, worst {worst:.2f} s")
    print(f"within step + grace + 1 s: {np.mean(delays <= STEP_MS + GRACE_MS + 1000):.1%}")


if __name__ == "__main__":
    main()
