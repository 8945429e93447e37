"""Ten million subjects of one experiment through `streamer run`.

python -m benchmarks.subjects [--subjects 10000000]
"""

import json
import subprocess
from pathlib import Path

import numpy as np

from benchmarks.rig import PARTITIONS, options, peak_until_exit, print_head, print_row, workplace_with_broker
from benchmarks.speed_job import watch
from benchmarks.traffic import START_MS
from tests.servers.service import STREAMER
from tests.servers.topics import create_topic, latest_summaries, produce

PER_SECOND, BUYING = 100_000, 0.1


def visits(has_bought):
    """Every subject is assigned; a buyer's order comes in another partition."""
    for number, bought in enumerate(has_bought.tolist()):
        start = f'{{"ts":{START_MS + number * 1000 // PER_SECOND},"userId":"user-{number}","event":'
        view = f'{start}"Experiment Viewed","properties":{{"variation_name":"{("old", "new")[number % 2]}"}}}}'
        yield number % PARTITIONS, None, view.encode()
        if bought:
            yield (number + 1) % PARTITIONS, None, f'{start}"Order Completed","properties":{{"total":19.99}}}}'.encode()


def run_experiment(address, directory, within, has_bought):
    """Events a second, and peak memory while running and while restoring."""
    name = f"within-{within}"
    experiment = {
        "unit": "userId",
        "assigned": "event = 'Experiment Viewed'",
        "arm": "properties.variation_name",
        "control": "old",
        "model": "proportion",
        "outcome": "event = 'Order Completed'",
        "within": within,
    }
    config = {"name": name, "kafka": {"bootstrap": address}, "sources": {"visits": {"time": "ts"}}}
    (path := Path(directory, f"{name}.yaml")).write_text(json.dumps(config | {"experiments": {"checkout": experiment}}))
    rate, memory, _ = watch(address, path, len(has_bought) + int(has_bought.sum()))
    restoring = peak_until_exit(subprocess.Popen([*STREAMER, "run", path, "--drain"], stderr=subprocess.DEVNULL))
    (record,) = latest_summaries(address, name)
    counted = sum(arm["observations"] for arm in record["arms"].values())
    assert counted + record["subjects"]["waiting"] == len(has_bought)
    assert counted == 0 or record["arms"]["old"]["estimate"] == (has_bought[:counted:2].sum() + 0.5) / (counted / 2 + 1)
    return rate, memory, restoring


def main():
    has_bought = np.random.default_rng(0).random(options(__doc__, subjects=10_000_000).subjects) < BUYING
    with workplace_with_broker() as (directory, address):
        create_topic(address, "visits", PARTITIONS)
        produce(address, "visits", visits(has_bought))
        print_head("`within`", "events/s", "peak memory", "while restoring")
        for within in ("10s", "1d"):
            rate, memory, restoring = run_experiment(address, directory, within, has_bought)
            print_row(within, f"{rate:,.0f}", f"{memory:.0f} MB", f"{restoring:.0f} MB")


if __name__ == "__main__":
    main()
