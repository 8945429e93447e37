"""The speed job's events: web requests of 10,000 streams, 100,000 to a second of event time."""

import json
from collections import Counter

import numpy as np

REGIONS = ["eu-west", "eu-north", "us-east", "us-west", "ap-south"]
USERS = 10**7
START_MS = 1_760_000_000_000
LAST = "last"
"""The service of the events that only close the others' steps."""


class Traffic:
    """Keeps its own count of what it has made, to check the product's against."""

    def __init__(self, seed=0, services=2000, per_second=100_000, bad_every=None, start=START_MS):
        self._random = np.random.default_rng(seed)
        self._services, self._per_second, self._bad_every = services, per_second, bad_every
        self._start = start
        self.seen, self.failed, self.bad = Counter(), Counter(), 0
        self.is_user = np.zeros(USERS, bool)

    def requests(self, count, partitions):
        """Yields (partition, key, value), keyed by user."""
        random = self._random
        for first in range(0, count, 100_000):
            size = min(100_000, count - first)
            columns = (
                random.integers(self._services * len(REGIONS), size=size),
                random.integers(USERS, size=size),
                np.where(random.random(size) < 0.005, 503, 200),
                random.lognormal(3.5, 1, size).round(1),
            )
            self.is_user[columns[1]] = True
            rows = zip(*(column.tolist() for column in columns), strict=True)
            for index, (stream, user, status, took) in enumerate(rows, first):
                service, region = f"svc-{stream // len(REGIONS)}", REGIONS[stream % len(REGIONS)]
                value = (
                    f'{{"ts":{self._time(index)},"service":"{service}","region":"{region}",'
                    f'"path":"/cart/items","status":{status},"duration_ms":{took},"user":"u{user}"}}'
                )
                if self._bad_every and index % self._bad_every == self._bad_every // 2:
                    value = self._spoiled(value, status)
                else:
                    self.seen[service, region] += 1
                    self.failed[service, region] += status >= 500
                yield user % partitions, f"u{user}".encode(), value.encode()

    def closing(self, count, partitions):
        """An event for each partition, at the end of the default grace for the last step of `count` requests."""
        time = self._time(count - 1) // 1000 * 1000 + 3000
        event = {"ts": time, "service": LAST, "region": REGIONS[0], "status": 200, "duration_ms": 1, "user": LAST}
        return [(each, None, json.dumps(event, separators=",:").encode()) for each in range(partitions)]

    def check(self, summaries):
        """Each stream's posterior must be that of exactly its good events."""
        found = {
            (each["labels"]["service"], each["labels"]["region"]): (each["observations"], each["posterior"]["alpha"])
            for each in summaries
            if each["labels"]["service"] != LAST
        }
        assert found == {stream: (seen, self.failed[stream] + 0.5) for stream, seen in self.seen.items()}

    def _time(self, index):
        return self._start + int(index * 1000 // self._per_second)

    def _spoiled(self, value, status):
        """In turn: cut short, a value of the wrong type, and a time far in the future."""
        self.bad += 1
        spoiled = (
            value[:50],
            value.replace(f'"status":{status}', '"status":"oops"'),
            value.replace('"ts":1', '"ts":9'),
        )
        return spoiled[self.bad % len(spoiled)]
