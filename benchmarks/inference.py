"""The library beside River and scipy, as ratios from one run on one core: `python benchmarks/inference.py`."""

import gc
import os
import time
from collections import defaultdict
from collections.abc import Callable

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from river import proba
from scipy import special, stats

import streamer

ROUNDS = 5
LIMIT = 0.05


def fastest(*jobs: Callable[[], object]) -> list[float]:
    """Each job's least processor time. The jobs take turns, so that a busy spell slows them all."""
    best = [float("inf")] * len(jobs)
    for _ in range(ROUNDS):
        for index, job in enumerate(jobs):
            start = time.process_time()
            result = job()
            # A job that put off collecting its young objects pays for it here.
            gc.collect(1)
            best[index] = min(best[index], time.process_time() - start)
            del result
    return best


def many_updates(generator: np.random.Generator) -> None:
    streams, size = 10_000, 1_000_000
    stream, failed = generator.integers(streams, size=size), generator.random(size) < LIMIT
    stream_list, failed_list = stream.tolist(), failed.tolist()

    def ours() -> object:
        return streamer.Proportion("uniform").update(failed, stream=stream).sf(LIMIT)

    def river() -> list[float]:
        betas: dict[int, proba.Beta] = defaultdict(proba.Beta)
        for key, value in zip(stream_list, failed_list, strict=True):
            betas[key].update(value)
        return [1 - betas[key].cdf(LIMIT) for key in range(streams)]

    np.testing.assert_allclose(np.asarray(ours()), river(), atol=1e-9)
    mine, theirs = fastest(ours, river)
    print(f"A million updates and 10,000 tails: {mine * 1e3:.1f} ms, River {theirs * 1e3:.0f} ms")
    print(f"  {theirs / mine:.1f} times faster")


def one_update() -> None:
    prior, repeats = streamer.Proportion(alpha=2, beta=8), 500
    mine, theirs = fastest(
        lambda: [prior.update(7, trials=20).probability("proportion > 20%") for _ in range(repeats)],
        lambda: [stats.beta(9, 21) for _ in range(repeats)],
    )
    print(f"One update and probability: {mine / repeats * 1e6:.0f} µs, freezing {theirs / repeats * 1e6:.0f} µs")
    print(f"  {theirs / mine:.1f} times faster")


def summaries(generator: np.random.Generator) -> None:
    size = 100_000
    extent = np.round(10 ** generator.uniform(2, 5, size))
    count = generator.binomial(extent.astype(int), generator.uniform(0.001, 0.1, size))
    levels = np.array([[0.5], [0.025], [0.975]])
    a, b, freedom = count + 0.5, extent - count + 0.5, extent - 1
    mean, sd = generator.normal(100, 10, size), generator.uniform(1, 20, size)
    print("Full summaries of 100,000 streams, against scipy.special's three quantiles of each quantity:")
    compare("proportion", streamer.Proportion().update_totals(count, extent), lambda: special.betaincinv(a, b, levels))
    compare("rate", streamer.Rate().update_totals(count, extent), lambda: special.gammaincinv(a, levels))
    compare(
        "normal",
        streamer.Normal().update_totals(extent, mean, sd),
        lambda: (special.stdtrit(freedom, levels), special.gammainccinv(freedom / 2, levels)),
    )
    compare(
        "known_sd",
        streamer.Normal(known_sd=2).update_totals(extent, mean),
        lambda: mean + 2 / np.sqrt(extent) * special.ndtri(levels),
    )


def compare(name: str, belief: streamer.Belief, quantiles: Callable[[], object]) -> None:
    def verbs() -> object:
        laws = [belief.about(quantity) for quantity in belief.quantities if quantity != "sd"]
        return [(law.mean(), law.std(), law.median(), law.mode(), law.interval(), law.hpd()) for law in laws]

    columns, records, bare = fastest(verbs, belief.summary, quantiles)
    print(
        f"  {name}: scipy {bare * 1e3:.1f} ms; verb by verb {columns * 1e3:.0f} ms, {columns / bare:.1f} times; "
        f"as records {records * 1e3:.0f} ms, {records / bare:.1f} times"
    )


if __name__ == "__main__":
    seeded = np.random.default_rng(1)
    many_updates(seeded)
    one_update()
    summaries(seeded)
