"""The simulation's events, and the three configs that it goes through."""

import json
import random
from collections import Counter
from functools import cache

from streamer.config import validate_config
from tests.faults.virtual_time import EPOCH

PARTITIONS, BURSTS, STEPS_IN_A_BURST, SHARDS = 2, 4, 6, 3
SERVICES = ["api", "cart", "search", "web"]
# Recent enough to be delivered, but before any outage, which would rightly change what a rate's alert concludes.
_START = EPOCH - 100


@cache
def config(version):
    """The second drops an alert and changes a prior. The third changes what `extra` counts."""
    high = {"high": {"kind": "threshold", "when": "proportion > 10%"}} if version == 0 else {}
    errors = {"model": "proportion", "value": "bad", "by": ["service"], "half_life": "never", "dispersion": 1}
    traffic = {"model": "rate", "by": ["service"], "half_life": "10s", "dispersion": 1}
    prior = "uniform" if version else "jeffreys"
    document = {
        "name": "sim",
        "kafka": {"bootstrap": "127.0.0.1:9"},
        "shards": SHARDS,
        "summary_every": "1h",
        "notify": [{"webhook": "http://127.0.0.1:9"}],
        "sources": {"events": {"time": "ts", "idle": "never", "grace": "1s"}},
        "metrics": {
            "errors": errors | {"alerts": {"spike": "proportion > 10%"} | high, "prior": prior},
            "traffic": traffic | {"alerts": {"low": "rate < 6"}},
            "extra": {"model": "rate", "exposure": 1, "value": 1 if version < 2 else 2},
        },
        "experiments": {"test": {"arm": "arm", "control": "a", "model": "proportion", "value": "bought"}},
    }
    return validate_config(document, {})


@cache
def bursts(seed):
    """For each burst, each partition's events. Two services break, one recovers, and another falls silent."""
    chance = random.Random(seed)
    broken, flaky, silent = chance.sample(SERVICES, 3)
    found = [[[] for _ in range(PARTITIONS)] for _ in range(BURSTS)]
    for step in range(BURSTS * STEPS_IN_A_BURST):
        for service in SERVICES:
            is_failing = (service == broken and step > 3) or (service == flaky and 8 < step < 14)
            for _ in range(0 if service == silent and step > 15 else chance.randint(15, 25)):
                arm = chance.choice("ab")
                event = {"ts": _START + step + chance.random() * 0.99, "service": service, "arm": arm}
                event |= {"bad": chance.random() < (0.6 if is_failing else 0.01)}
                event |= {"bought": chance.random() < (0.3 if arm == "a" else 0.45)}
                value = b"junk" if chance.random() < 0.005 else json.dumps(event).encode()
                found[step // STEPS_IN_A_BURST][chance.randrange(PARTITIONS)].append(value)
    return found


def partition_values(seed):
    return [[value for burst in bursts(seed) for value in burst[number]] for number in range(PARTITIONS)]


@cache
def truth(seed):
    """Each service's events and failures, and where the junk is."""
    seen, failed, junk = Counter(), Counter(), set()
    for number, values in enumerate(partition_values(seed)):
        for offset, value in enumerate(values):
            if value == b"junk":
                junk.add(f"events/{number}/{offset}")
            else:
                event = json.loads(value)
                seen[event["service"]] += 1
                failed[event["service"]] += event["bad"]
    return {service: (seen[service], failed[service]) for service in seen}, junk
