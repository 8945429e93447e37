"""False alarms of both kinds of alert on difficult streams, beside the time they take to catch a breach."""

import numpy as np

from benchmarks.detection import engine
from benchmarks.detection.traffic import CASES

STEPS_PER_PROMISE = 259_200
HISTORY, BREACH = 3600, 4000
HALF_LIFE = 100


def false_alarms_per_promise(case, random, streams=40, promise=STEPS_PER_PROMISE, lives=1):
    """Each stream lives for that many promises from its first event."""
    config = engine.configure(case.metric, {"when": case.when, "false_alarm_every": f"{promise}s"})
    groups = np.array_split(range(streams), -(-streams * promise * lives // 2_000_000))
    levels = (np.full((len(group), promise * lives), case.null) for group in groups)
    return sum(engine.play(config, case.draw(random, level)).fires.sum() for level in levels) / streams / lives


def delays_of_breach(case, random, streams=200, factor=5, history=HISTORY):
    """The mean jumps from half the limit to `factor` times it."""
    config = engine.configure(case.metric, {"when": case.when, "false_alarm_every": f"{STEPS_PER_PROMISE}s"})
    level = np.tile(np.repeat([case.level(0.5), case.level(factor)], [history, BREACH]), (streams, 1))
    return engine.delays(engine.play(config, case.draw(random, level)), history, streams)


def threshold_firings(case, random, streams=1000, steps=3000, half_life="never", probability=0.99):
    """The stream of each false firing."""
    alert = {"kind": "threshold", "when": case.when, "probability": probability}
    config = engine.configure(case.metric | {"half_life": half_life}, alert)
    alerts = engine.play(config, case.draw(random, np.full((streams, steps), case.null)))
    return alerts.stream[alerts.fires]


def change_table(random):
    yield "stream", "alert", "false alarms per promise", "median steps to catch 5×", "caught"
    for case in CASES:
        delays = delays_of_breach(case, random)
        figures = f"{false_alarms_per_promise(case, random):.2f}", f"{np.median(delays):g}"
        yield case.name, f"`{case.when}`", *figures, f"{np.isfinite(delays).mean():.0%}"


def threshold_table(random, streams=2000, steps=2000):
    yield "stream", "alert", "ever fire, `half_life: never`", "firings per half-life"
    for case in CASES:
        ever = len(set(threshold_firings(case, random, streams, steps))) / streams
        forgetting = len(threshold_firings(case, random, streams, steps, f"{HALF_LIFE}s"))
        yield case.name, f"`{case.when}`", f"{ever:.1%}", f"{forgetting * HALF_LIFE / streams / steps:.5f}"
