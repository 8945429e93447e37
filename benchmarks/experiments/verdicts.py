"""False winners, subjects needed, and canaries."""

import numpy as np

from benchmarks.experiments import growthbook
from benchmarks.experiments.simulate import (
    assign,
    clustered_conversions,
    conversions,
    counts,
    measurements,
    play,
    revenue,
)

LOOKS, PER_LOOK = 2000, 100
CANARY_SHARES = [0.05, 0.1, 0.25, 0.5]


def steady(rng, shares=(1, 1)):
    return assign(rng, PER_LOOK, shares, LOOKS)


def stepped_up(rng, steps=LOOKS, size=PER_LOOK):
    share = np.repeat(CANARY_SHARES, steps // len(CANARY_SHARES))
    return assign(rng, size, np.stack([1 - share, share], axis=1))


def drift(first, last, steps=LOOKS):
    return np.linspace(first, last, steps)[:, None]


EQUAL_ARMS = {
    "proportion 0.1%": lambda rng: conversions(rng, steady(rng), 0.001),
    "proportion 1%": lambda rng: conversions(rng, steady(rng), 0.01),
    "proportion 10%": lambda rng: conversions(rng, steady(rng), 0.1),
    "proportion 50%": lambda rng: conversions(rng, steady(rng), 0.5),
    "five arms, 10%": lambda rng: conversions(rng, steady(rng, [1] * 5), 0.1),
    "revenue, 99% zeros": lambda rng: revenue(rng, steady(rng), 0.01, [1, 1]),
    "revenue, 99% zeros, split 95/5": lambda rng: revenue(rng, steady(rng, [95, 5]), 0.01, [1, 1]),
    "unequal tails, 99% zeros": lambda rng: revenue(rng, steady(rng), 0.01, [1, 1.5]),
    "unequal tails, 90% zeros": lambda rng: revenue(rng, steady(rng), 0.1, [1, 1.5]),
    "unequal tails, no zeros": lambda rng: revenue(rng, assign(rng, 20, [1, 1], LOOKS), 1, [1, 1.5]),
    "unequal tails, 90% zeros, split 95/5": lambda rng: revenue(rng, steady(rng, [95, 5]), 0.1, [1, 1.5]),
    "normal, mean 100, sd 10": lambda rng: measurements(rng, steady(rng), 100, 10),
    "Poisson counts": lambda rng: counts(rng, steady(rng), 0.5),
    "counts, variance 2 × mean": lambda rng: counts(rng, steady(rng), 0.5, 2),
    "counts, variance 10 × mean": lambda rng: counts(rng, steady(rng), 0.5, 10),
    "rare counts, variance 2 × mean": lambda rng: counts(rng, steady(rng), 0.002, 2),
    "proportion 5%, failures in threes": lambda rng: clustered_conversions(rng, steady(rng), 0.05, 3),
    "stepped up, proportion 5% to 15%": lambda rng: conversions(rng, stepped_up(rng), drift(0.05, 0.15)),
    "stepped up, counts 1 to 0.5": lambda rng: counts(rng, stepped_up(rng), drift(1, 0.5), 2),
    "stepped up, mean 100 to 150": lambda rng: measurements(rng, stepped_up(rng), drift(100, 150), 10),
    "stepped up, revenue doubles": lambda rng: revenue(rng, stepped_up(rng), 0.1, [1, 1], drift(1, 2)),
}
WITH_AN_END = ("proportion 0.1%", "proportion 10%")
KEY_WORDS = {"end": ", with `end`", "min_steps": ", `min_duration` of 50 steps"}


def false_winners(seed, runs):
    yield "equal arms", "false winners", "gbstats"
    cases = [(name, {}) for name in EQUAL_ARMS] + [(name, {"end": LOOKS}) for name in WITH_AN_END]
    cases.append(("proportion 5%, failures in threes", {"min_steps": 50}))
    for number, (name, keys) in enumerate(cases):
        rng, ours, theirs = np.random.default_rng([seed, 1, number]), 0, 0
        for _ in range(runs):
            run = EQUAL_ARMS[name](rng)
            ours += any(after == "winner" for *_, after in play(run, **keys))
            # gbstats needs each subject's squared count, which a step's total does not give.
            theirs += run.model != "rate" and growthbook.first_decision(run) is not None
        peer = "" if run.model == "rate" else f"{theirs / runs:.1%}"
        yield name + "".join(KEY_WORDS[key] for key in keys), f"{ours / runs:.1%}", peer


def subjects_needed(seed, runs):
    bases, ratios = (0.01, 0.1, 0.5), []
    yield "lift", *(f"base {base:.0%}" for base in bases)
    for number, lift in enumerate((0.05, -0.05, 0.1, -0.1, 0.3, -0.3)):
        rng = np.random.default_rng([seed, 2, number])
        medians = [_median_subjects(rng, runs, base, lift) for base in bases]
        ratios += [ours / theirs for ours, theirs in medians]
        yield f"{lift:+.0%}", *(f"{ours:,.0f} / {theirs:,.0f}" for ours, theirs in medians)
    yield "geometric mean of the ratios", f"{np.exp(np.log(ratios).mean()):.3f}", "", ""


def _median_subjects(rng, runs, base, lift):
    """A run that is decided wrongly or not at all counts as endless."""
    # About a hundred looks pass before a typical decision, and 500 in all.
    size = max(round(0.4 * (1 - base) / (base * lift**2)), 10)
    right, needed = "better" if lift > 0 else "worse", []
    for _ in range(runs):
        run = conversions(rng, assign(rng, size, [1, 1], 500), [base, base * (1 + lift)])
        ours = next(((step, after) for step, arm, after in play(run) if arm), None)
        decisions = ours, growthbook.first_decision(run)
        needed.append([(made[0] + 1) * size if made and made[1] == right else np.inf for made in decisions])
    return np.median(needed, axis=0)


def canaries(seed, runs):
    yield "base rate", "canary's error rate", "rolled back", "mean window"
    bases = {
        "1%": drift(0.01, 0.01, 40),
        "0.5% rising to 2%": drift(0.005, 0.02, 40),
        "2% falling to 0.5%": drift(0.02, 0.005, 40),
        "1%, and 5% in windows 26 to 30": np.where(np.arange(40) // 5 == 5, 0.05, 0.01)[:, None],
    }
    cases = [(base, factor) for base in bases for factor in ((1, 1.1, 1.25, 2) if base == "1%" else (1, 1.1))]
    for number, (base, factor) in enumerate(cases):
        rng, windows = np.random.default_rng([seed, 3, number]), []
        for _ in range(runs):
            run = conversions(rng, stepped_up(rng, 40, 5000), bases[base] * [1, factor])
            windows += [step + 1 for step, _, after in play(run, better="lower", margin=0.1) if after == "worse"]
        yield base, f"×{factor}", f"{len(windows) / runs:.2%}", f"{np.mean(windows):.2f}" if factor > 1.1 else ""
