"""The speed job's events: web requests of 10,000 streams, 100,000 to a second of event time."""

from collections import Counter

import numpy as np

REGIONS = ["eu-west", "eu-north", "us-east", "us-west", "ap-south"]
START_MS = 1_760_000_000_000


class Traffic:
    """Keeps its own count of what it has made, to check the product's against."""

    def __init__(self, seed=0, services=2000, per_second=100_000, bad_every=None):
        self._random = np.random.default_rng(seed)
        self._services, self._per_second, self._bad_every = services, per_second, bad_every
        self.seen, self.failed, self.bad = Counter(), Counter(), 0

    def requests(self, count, partitions):
        """Yields (partition, key, value), keyed by user."""
        random = self._random
        for first in range(0, count, 100_000):
            size = min(100_000, count - first)
            columns = (
                random.integers(self._services * len(REGIONS), size=size),
                random.integers(10**7, size=size),
                np.where(random.random(size) < 0.005, 503, 200),
                random.lognormal(3.5, 1, size).round(1),
            )
            rows = zip(*(column.tolist() for column in columns), strict=True)
            for index, (stream, user, status, took) in enumerate(rows, first):
                service, region = f"svc-{stream // len(REGIONS)}", REGIONS[stream % len(REGIONS)]
                value = (
                    f'{{"ts":{START_MS + index * 1000 // self._per_second},"service":"{service}","region":"{region}",'
                    f'"path":"/cart/items","status":{status},"duration_ms":{took},"user":"u{user}"}}'
                )
                if self._bad_every and index % self._bad_every == self._bad_every // 2:
                    value = self._spoiled(value, status)
                else:
                    self.seen[service, region] += 1
                    self.failed[service, region] += status >= 500
                yield user % partitions, f"u{user}".encode(), value.encode()

    def check(self, summaries):
        """Each stream's posterior must be that of exactly its good events."""
        found = {
            (each["labels"]["service"], each["labels"]["region"]): (each["observations"], each["posterior"]["alpha"])
            for each in summaries
        }
        assert found == {stream: (seen, self.failed[stream] + 0.5) for stream, seen in self.seen.items()}

    def _spoiled(self, value, status):
        """In turn: cut short, a value of the wrong type, and a time far in the future."""
        self.bad += 1
        spoiled = (
            value[:50],
            value.replace(f'"status":{status}', '"status":"oops"'),
            value.replace('"ts":1', '"ts":9'),
        )
        return spoiled[self.bad % len(spoiled)]
