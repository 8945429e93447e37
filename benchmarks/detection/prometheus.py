"""The default change alert beside two usual Prometheus rules, on the same requests."""

import numpy as np

from benchmarks.detection import engine

LIMIT, HEALTHY = 0.01, 0.005
STEP_SECONDS = 10
MONTH, DAY, HOUR, FIVE_MINUTES = (seconds // STEP_SECONDS for seconds in (30 * 86400, 86400, 3600, 300))


def _window_sums(values, steps):
    sums = np.cumsum(values, axis=1)
    return sums - np.pad(sums, ((0, 0), (steps, 0)))[:, :-steps]


def _is_over(errors, requests, steps):
    return _window_sums(errors, steps) > LIMIT * _window_sums(requests, steps)


def _firings(is_firing):
    stream, step = np.nonzero(is_firing & ~np.pad(is_firing, ((0, 0), (1, 0)))[:, :-1])
    return engine.Alerts(stream, step, np.ones(len(step), bool))


def ours(errors, requests):
    config = engine.configure(engine.PROPORTION, f"proportion > {LIMIT}", f"{STEP_SECONDS}s")
    return engine.play(config, [errors, requests])


def held_ratio(errors, requests):
    """`rate(errors[5m]) / rate(requests[5m]) > 0.01` with `for: 5m`."""
    return _firings(_window_sums(_is_over(errors, requests, FIVE_MINUTES), FIVE_MINUTES + 1) > FIVE_MINUTES)


def two_windows(errors, requests):
    """The same ratio over `1h` and over `5m`, both above the limit."""
    return _firings(_is_over(errors, requests, HOUR) & _is_over(errors, requests, FIVE_MINUTES))


RULES = [ours, held_ratio, two_windows]


def _traffic(random, per_second, shares, streams):
    requests = random.poisson(per_second * STEP_SECONDS, (streams, len(shares)))
    return random.binomial(requests, shares), requests


def false_pages(random, per_second, months=10):
    traffic = _traffic(random, per_second, np.full(MONTH, HEALTHY), months)
    return [rule(*traffic).fires.sum() / months for rule in RULES]


def median_seconds(random, per_second, factor, streams=200):
    after = HOUR + round(2 * HOUR / per_second)
    traffic = _traffic(random, per_second, np.repeat([HEALTHY, factor * LIMIT], [DAY, after]), streams)
    return [np.median(engine.delays(rule(*traffic), DAY, streams)) * STEP_SECONDS for rule in RULES]


def prometheus_table(random):
    yield "requests a second", "false pages in 30 days", "seconds to catch 5%", "seconds to catch 2%"
    for per_second in (0.1, 1, 10, 100, 1000):
        cells = [false_pages(random, per_second), *(median_seconds(random, per_second, factor) for factor in (5, 2))]
        yield per_second, *(" / ".join(f"{figure:,g}" for figure in cell) for cell in cells)
