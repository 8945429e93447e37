"""Varies what the speed job holds still, and sets each case's CPU time for a byte against the job's own.

python -m benchmarks.paths [--events 2000000] [--seed 0] [--only WORDS]
"""

import json
import subprocess
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from benchmarks.backlog import drain
from benchmarks.rig import (
    ERRORS,
    PARTITIONS,
    options,
    peak_until_exit,
    print_head,
    print_row,
    workplace_with_broker,
)
from benchmarks.traffic import LAST, START_MS, Traffic
from tests.servers.service import STREAMER
from tests.servers.topics import latest_summaries

YEAR_SECONDS = 365 * 86_400
RATE = {"model": "rate", "value": None, "half_life": "10m"}
NORMAL = {"model": "normal", "value": "duration_ms", "half_life": "10m"}
TWO_SIDED = NORMAL | {"alerts": {"moved": "mean not between 10 and 200"}}
TEST = {"arm": "region", "control": "eu-west", "model": "proportion"}
PADDING = json.dumps([{"sku": f"item-{n}", "price": n + 0.99, "tags": ["new", "sale"]} for n in range(32)]).encode()


@dataclass(frozen=True)
class Case:
    settings: dict = field(default_factory=dict)
    traffic: dict = field(default_factory=dict)
    size: float = 1
    """As a multiple of --events."""
    partitions: int = PARTITIONS
    reshape: Callable[[bytes], bytes] | None = None
    batch_events: int = 10_000
    is_restarted: bool = False


def metric(**changes):
    return {"metrics": {"errors": ERRORS | changes}}


def threshold(when):
    return {"high": {"kind": "threshold", "when": when}}


def with_text_time(value):
    time = datetime.fromtimestamp(int(value[6:19]) / 1000, UTC).isoformat(timespec="milliseconds")
    return b'{"ts":"%sZ"%s' % (time[:23].encode(), value[19:])


def nested(value):
    return b'{"ts":%s,"cart":%s,"request":{%s}' % (value[6:19], PADDING, value[20:])


def cases(events):
    likely = threshold("proportion > 1%")
    mixture = {"mixture": [{"alpha": 1, "beta": 200}, {"alpha": 1, "beta": 10}], "weights": [9, 1]}
    discrete = {"values": [n / 1000 for n in range(1, 21)], "weights": [1] * 20}
    inside = {"value": "request.status >= 500", "by": {"service": "request.service", "region": "request.region"}}
    fifty = {f"over_{n}": ERRORS | {"value": f"duration_ms > {1000 + 10 * n}"} for n in range(49)}
    subjects = TEST | {"unit": "user", "assigned": "true", "outcome": "status >= 500", "within": "5s"}
    sparse = {"per_second": events / YEAR_SECONDS, "start": START_MS - YEAR_SECONDS * 1000}
    return {
        "the speed job": Case(),
        "no alert": Case(metric(alerts={})),
        "threshold alert": Case(metric(alerts=likely)),
        "threshold alert, mixture prior": Case(metric(alerts=likely, prior=mixture)),
        "threshold alert, prior of 20 values": Case(metric(alerts=likely, prior=discrete)),
        "rate, change alert": Case(metric(**RATE, alerts={"drought": "rate < 1"})),
        "rate, threshold alert": Case(metric(**RATE, alerts=threshold("rate < 1"))),
        "normal, two-sided change alert": Case(metric(**TWO_SIDED)),
        "lognormal, threshold alert": Case(metric(**NORMAL | {"model": "lognormal"}, alerts=threshold("median > 200"))),
        "experiment of five arms": Case({"metrics": {}, "experiments": {"test": TEST | {"value": "status >= 500"}}}),
        "the same, with `unit`": Case({"metrics": {}, "experiments": {"test": subjects}}),
        "a tenth of the events": Case(size=0.1),
        "1 bad line in 1,000": Case(traffic={"bad_every": 1000}),
        "text times": Case(reshape=with_text_time),
        "2 KB nested events": Case(metric(**inside), size=0.1, reshape=nested),
        "producers' batches of one": Case(size=0.25, batch_events=1),
        "64 partitions": Case(partitions=64),
        "a year of sparse history": Case(metric(expire_after="never"), sparse),
        "50 metrics of 1,000 streams": Case({"metrics": {"errors": ERRORS} | fifty}, {"services": 200}, size=0.5),
        "10 streams": Case(traffic={"services": 2}),
        "100,000 streams": Case(metric(max_streams=200_000), {"services": 20_000}),
        "a million streams, two-sided mean alert": Case(
            metric(**TWO_SIDED, max_streams=2_000_000), {"services": 255_000}, is_restarted=True
        ),
    }


def check(traffic, summaries):
    """Every metric must have counted each good event of each stream, and an experiment each event or user."""
    summaries = [each for each in summaries if each["labels"].get("service") != LAST]
    for test in (each for each in summaries if each["type"] == "experiment"):
        counted = sum(arm["observations"] for arm in test["arms"].values())
        if test.get("subjects"):
            assert counted + test["subjects"]["waiting"] == traffic.is_user.sum()
        else:
            assert counted == traffic.seen.total()
    for name in {each.get("metric") for each in summaries} - {None}:
        own = (each for each in summaries if each["metric"] == name)
        found = {(each["labels"]["service"], each["labels"]["region"]): each["observations"] for each in own}
        assert Counter(found) == traffic.seen
    assert summaries


def make_records(case, events, seed):
    traffic = Traffic(seed, **case.traffic)
    records = [*traffic.requests(events, case.partitions), *traffic.closing(events, case.partitions)]
    return traffic, [(*place, case.reshape(value)) for *place, value in records] if case.reshape else records


def restart(address, config):
    """The peak memory of a restore, and every summary: a stop leaves too little time for a million."""
    memory = peak_until_exit(subprocess.Popen([*STREAMER, "run", config, "--drain"], stderr=subprocess.DEVNULL))
    return memory, latest_summaries(address, config.stem)


def main():
    arguments, job, made = options(__doc__, events=2_000_000, seed=0, only=""), None, {}
    print_head("case", "streams", "ns an event", "for a byte, against the job", "peak memory", "to stop")
    with workplace_with_broker() as (directory, address):
        for name, case in cases(arguments.events).items():
            if job and not any(words in name for words in arguments.only.split(",")):
                continue
            recipe = repr([case.traffic, case.size, case.partitions, case.reshape])
            made = {recipe: made.get(recipe) or make_records(case, int(arguments.events * case.size), arguments.seed)}
            traffic, records = made[recipe]
            drained = drain(directory, address, records, case.settings, batch_events=case.batch_events)
            memory, summaries = f"{drained.peak_megabytes:,.0f} MB", drained.summaries
            if case.is_restarted:
                restoring, summaries = restart(address, drained.config)
                memory += f"; {restoring:,.0f} MB to restore"
            check(traffic, summaries)
            for_a_byte = drained.cpu_seconds / sum(len(value) for _, _, value in records)
            job = job or for_a_byte
            print_row(
                name,
                f"{len(summaries):,}",
                f"{drained.cpu_seconds / len(records) * 1e9:,.0f}",
                f"{for_a_byte / job:.1f}",
                memory,
                f"{drained.seconds_to_stop:.1f} s",
            )


if __name__ == "__main__":
    main()
