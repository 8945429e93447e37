"""Runs the real service, from its reconnection loop down, on a simulated Kafka under seeded faults.

python -m tests.faults.simulation [--seeds 10000] [--first 0]
"""

import argparse
import asyncio
import json
import logging
import random
from collections import Counter
from contextlib import ExitStack
from functools import cache
from itertools import count
from types import SimpleNamespace
from unittest.mock import patch

from aiokafka.errors import KafkaConnectionError

from streamer.adapters.kafka import run
from streamer.adapters.kafka.session import Session
from streamer.adapters.notify.webhook import Webhook
from streamer.adapters.service.status import Status
from streamer.adapters.tasks import beside
from streamer.engine import codec
from streamer.engine.fold.reader import Reader
from streamer.engine.log import Cut, Definitions, Entry
from tests.engine.rig import approximately
from tests.faults import fake_kafka, workload
from tests.faults.fake_kafka import SESSION_SECONDS, Kafka, caller
from tests.faults.virtual_time import VirtualLoop

WORKLOADS = 20
_LONGEST_RUN_SECONDS = 400
_readers = {}


class Process:
    def __init__(self, world, work):
        self._world, self.kafka, self.group = world, world.kafka, None
        self.status, self.stop = Status.starting(world.config), asyncio.Event()
        self.is_dead, self._thaws_at = False, 0
        self.task = asyncio.create_task(self._run(work))

    @property
    def is_frozen(self):
        return self.is_dead or asyncio.get_running_loop().time() < self._thaws_at

    async def travel(self, *, is_write=False):
        """A request or its answer is on the way. Reads are so many that they get a smaller share of the faults."""
        is_exposed = is_write or self.kafka.random.random() < 0.1
        fault = self.kafka.fault("crash", "freeze", "failed request") if is_exposed else None
        if fault == "crash":
            self.kill()
        elif fault == "freeze":
            self._freeze(self.kafka.random.uniform(0.5, 4))
        await asyncio.sleep(self.kafka.random.uniform(0, 0.02))
        while self.is_frozen:  # noqa: ASYNC110
            await asyncio.sleep(_LONGEST_RUN_SECONDS if self.is_dead else 0.5)
        if fault == "failed request" or self.kafka.is_down:
            raise KafkaConnectionError(fault)

    def kill(self):
        self.is_dead = True
        self.task.cancel()
        self._freeze(0)

    def _freeze(self, seconds):
        loop, group = asyncio.get_running_loop(), self.group
        self._thaws_at = loop.time() + seconds
        loop.call_later(SESSION_SECONDS, lambda: self.is_frozen and self.kafka.expel(group))

    async def _run(self, work):
        caller.set(self)
        courier = Webhook(self.status.config.receivers[0], self.status, None)
        courier._post = self._post
        async with beside(courier.run()):
            await run.keep_up(self.status, work, self.stop)

    async def _post(self, url, alert, headers):
        await self.travel(is_write=True)
        self._world.delivered.add(alert["id"])


class World:
    def __init__(self, seed, *, has_faults=True):
        self.random, self._has_faults = random.Random(seed), has_faults
        self.kafka, self.processes, self.delivered, self.version = Kafka(self.random), [], set(), 0
        self._bursts = workload.bursts(seed % WORKLOADS)
        self._read_up_to, self._heads, self._definitions = 0, {}, None
        self.offsets_at_last_change = self.summaries_before_drain = None

    @property
    def config(self):
        return workload.config(self.version)

    async def play(self):
        self.kafka.create("events", workload.PARTITIONS)
        self.kafka.fault_rate = self.random.choice([0.01, 0.03, 0.08]) if self._has_faults else 0
        last_change = self.random.randrange(workload.BURSTS // 2, workload.BURSTS)
        for number, burst in enumerate(self._bursts):
            if number == workload.BURSTS // 2:
                # Dropping an alert resolves it, at a time that must be the same in every run.
                await self._until(self._is_all_counted)
                await self._change_config()
            for partition, values in zip(self.kafka.topics["events"], burst, strict=True):
                middle = self.random.randrange(len(values))
                for part in (values[:middle], values[middle:]):
                    partition.append([(None, value) for value in part])
                await self._pass_time()
            if number == last_change:
                await self._change_config()
        await self._until(self._is_all_counted)
        await self._wind_up()

    async def _wind_up(self):
        self.kafka.fault_rate = 0
        for process in self.processes:
            process.kill() if self._has_faults and self.random.random() < 0.5 else process.stop.set()
        while self.kafka.writes_in_flight or not all(each.task.done() for each in self.processes):  # noqa: ASYNC110
            await asyncio.sleep(0.5)
        self._raise_failures()
        if self._has_faults and self.random.random() < 0.3:
            self._damage_a_snapshot()
        self.summaries_before_drain = len(self.published("summaries"))
        await Process(self, Session.drain).task

    def _damage_a_snapshot(self):
        partition = self.random.choice(self.kafka.topics["sim.snapshots"])
        if partition.batches:
            # Each write is one batch, and this takes the last chunk out of the newest.
            partition.batches.pop()
            first = partition.batches[-1][0] if partition.batches else 0
            chunks, partition.records[first:] = partition.records[first:], []
            partition.append([*chunks[:-1], (None, chunks[-1][1][:-1])])
            self.kafka.faults["damaged snapshot"] += 1

    async def _change_config(self):
        """A worker that has yet to put its config in the log would undo the change."""
        for process in self.processes:
            if not process.status.worker:
                process.kill()
        rate, self.kafka.fault_rate = self.kafka.fault_rate, 0
        while self.kafka.writes_in_flight:  # noqa: ASYNC110
            await asyncio.sleep(0.5)
        self.version, self.kafka.fault_rate = self.version + 1, rate
        self.kafka.faults["config change"] += self._has_faults
        wanted = workload.config(self.version).definitions

        def is_changed():
            if not any(each.status.config.definitions == wanted and not each.task.done() for each in self.processes):
                self.processes.append(Process(self, Session.serve))
            self._read_log()
            return self._definitions == wanted

        await self._until(is_changed)

    async def _until(self, is_done):
        while not is_done():
            await self._pass_time()

    async def _pass_time(self):
        self._raise_failures()
        self.processes = [each for each in self.processes if not each.task.done()]
        while len(self.processes) < (2 if self._has_faults else 1):
            self.processes.append(Process(self, Session.serve))
        if self._has_faults and self.random.random() < 0.15:
            change = self.random.choice(["rebalance", "join", "leave"])
            self.kafka.faults[change] += 1
            if change == "rebalance":
                self.kafka.rebalance()
            elif change == "join" and len(self.processes) < 4:
                self.processes.append(Process(self, Session.serve))
            else:
                self.random.choice(self.processes).stop.set()
        await asyncio.sleep(self.random.uniform(0.2, 1.2))

    def _raise_failures(self):
        for process in self.processes:
            if process.task.done() and not process.task.cancelled():
                process.task.result()

    def _is_all_counted(self):
        self._read_log()
        ends = {f"events/{number}": len(each.records) for number, each in enumerate(self.kafka.topics["events"])}
        return {name: progress.next_offset for name, progress in self._heads.items()} == ends

    def _read_log(self):
        """Its own reading of which cuts count, apart from the judge's."""
        records = self.kafka.topics["sim.deltas"][0].records if "sim.deltas" in self.kafka.topics else []
        in_force = {workload.config(each).definitions: workload.config(each).definitions_id for each in range(3)}
        for _, value in records[self._read_up_to :]:
            entry = codec.decode(value, Entry)
            if isinstance(entry, Definitions) and entry.text != self._definitions:
                self._definitions = entry.text
                self.offsets_at_last_change = {name: progress.next_offset for name, progress in self._heads.items()}
            elif isinstance(entry, Cut) and entry.definitions_id == in_force[self._definitions]:
                head = self._heads.get(entry.partition)
                if entry.parent == (head and head.cut_id):
                    self._heads[entry.partition] = entry.progress
        self._read_up_to = len(records)

    def published(self, role):
        """What the topic holds, as (key, record)."""
        return [(key, value and json.loads(value)) for key, value in self.kafka.topics[f"sim.{role}"][0].records]


def _shared_reader(source, taps):
    """Preparing a query would take a third of the time."""
    key = tuple(tap.fingerprint for tap in taps.values())
    return _readers.get(key) or _readers.setdefault(key, Reader(source, taps))


def simulate(world):
    loop, numbers = VirtualLoop(), count()
    tokens = SimpleNamespace(token_hex=lambda _: f"{next(numbers):x}", token_bytes=lambda n: next(numbers).to_bytes(n))
    replacements = {
        "clock.time": loop.as_time_module(),
        "service.contact.time": loop.as_time_module(),
        "service.feed.secrets": tokens,
        "kafka.store.secrets": tokens,
        "kafka.store.CHUNK_BYTES": 1000,
        "kafka.run.Cluster": fake_kafka.Cluster,
        "kafka.run.Group": fake_kafka.Group,
        "kafka.session._POLL_SECONDS": 0.5,
        "notify.courier._POLL_SECONDS": 0.5,
        "service.worker.SNAPSHOT_EVERY": 1_500_000,
    }
    with ExitStack() as stack:
        for name, value in replacements.items():
            stack.enter_context(patch(f"streamer.adapters.{name}", value))
        stack.enter_context(patch("streamer.engine.fold.fold.Reader", _shared_reader))
        stack.callback(logging.disable, logging.NOTSET)
        logging.disable()
        runner = stack.enter_context(asyncio.Runner(loop_factory=lambda: loop))
        runner.run(asyncio.wait_for(world.play(), _LONGEST_RUN_SECONDS))
    return world


def outcome(world):
    """The alerts by id, and the summaries as compaction leaves them."""
    alerts = {alert["id"]: alert for _, alert in world.published("alerts")}
    summaries = {key: each for key, each in dict(world.published("summaries")).items() if each}
    return alerts, summaries


@cache
def fault_free(seed):
    return outcome(simulate(World(seed, has_faults=False)))


def check(seed):
    """Returns the faults that the run went through."""
    world = simulate(World(seed))
    (alerts, summaries), (right_alerts, right_summaries) = outcome(world), fault_free(seed % WORKLOADS)
    counts, junk = workload.truth(seed % WORKLOADS)

    errors = [each for each in summaries.values() if each.get("metric") == "errors"]
    found = {each["labels"]["service"]: (each["observations"], each["posterior"]["alpha"] - 1) for each in errors}
    assert found == counts, "an event was lost or counted twice"
    assert {each["position"] for _, each in world.published("rejected")} == junk, "a rejection was lost"
    assert alerts.keys() == right_alerts.keys(), "an alert was lost or made up"
    assert world.delivered == alerts.keys(), "an alert was not delivered"
    assert alerts == approximately(right_alerts)

    starts = world.offsets_at_last_change
    since_change = sum(
        value != b"junk"
        for number, values in enumerate(workload.partition_values(seed % WORKLOADS))
        for value in values[starts[f"events/{number}"] :]
    )
    # A zombie's summary can outlive its tombstone, so only the drain's own show whether a stream exists.
    drained = dict(world.published("summaries")[world.summaries_before_drain :])
    extra = [each for each in drained.values() if each and each.get("metric") == "extra"]
    assert [(each["observations"], each["posterior"]["shape"]) for each in extra] == (
        [(since_change, 2 * since_change + 0.5)] if since_change else []
    ), "the changed metric did not start afresh"
    assert _but_extra(summaries) == approximately(_but_extra(right_summaries))
    return world.kafka.faults


def _but_extra(summaries):
    return {key: each for key, each in summaries.items() if each.get("metric") != "extra"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10_000)
    parser.add_argument("--first", type=int, default=0)
    arguments, faults = parser.parse_args(), Counter()
    for seed in range(arguments.first, arguments.first + arguments.seeds):
        try:
            faults += check(seed)
        except Exception as error:
            error.add_note(f"To run it again: --first {seed} --seeds 1")
            raise
    print(f"{arguments.seeds:,} seeds agree with the fault-free run, through:")
    print(*(f"{times:9,} {fault}" for fault, times in faults.most_common()), sep="\n")


if __name__ == "__main__":
    main()
