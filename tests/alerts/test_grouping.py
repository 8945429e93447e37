"""A rule decides the same however its steps are grouped, and through snapshots."""

import numpy as np
import pytest

from benchmarks.detection import engine, traffic
from benchmarks.detection.engine import NORMAL, PROPORTION
from tests.alerts import rig

STEPS = 700
RATE = engine.rate()
SETTINGS = [
    (PROPORTION, "proportion > 5%", traffic.beta_binomial(0.05, 100, 2)),
    (PROPORTION | {"dispersion": 2}, "proportion not between 2% and 8%", traffic.binomial(0.05, 100)),
    (RATE, "rate < 3", traffic.negative_binomial(3, 2)),
    (RATE, "rate > 3", traffic.poisson(3)),
    (RATE, "rate not between 0.5 and 1", traffic.poisson(0.7)),
    ({"model": "rate", "exposure": "size"}, "rate > 3", traffic.poisson(3)),
    (NORMAL, "mean not between 0.7 and 2", traffic.normal(5)),
    (NORMAL | {"known_sd": 0.25}, "mean < 0.8", traffic.normal(20)),
    (NORMAL, "sd > 1.5", traffic.spread(20)),
    (NORMAL | {"known_mean": 0}, "variance > 2", traffic.spread(20)),
    ({"model": "lognormal", "value": "size"}, "median > 4", traffic.normal(5)),
]
KINDS = [{"false_alarm_every": "1h"}, {"kind": "threshold", "for": "3s", "probability": 0.9}]


@pytest.mark.parametrize("kind", KINDS, ids=["change", "threshold"])
@pytest.mark.parametrize(("metric", "when", "draw"), SETTINGS, ids=[when for _, when, _ in SETTINGS])
def test_cuts_and_restarts_change_nothing(metric, when, draw, kind):
    random = np.random.default_rng(5)
    config = engine.configure(metric | {"half_life": "10s"}, kind | {"when": when})
    columns = rig.with_gaps(random, draw(random, rig.eventful_levels(random, 12, STEPS)))
    options = {"end": STEPS + 600, "blind": range(300, 320)}
    whole = rig.records(config, columns, **options)
    assert {record["state"] for record in whole} == {"firing", "resolved"}
    for edges, restarts in [(range(STEPS + 300), False), (random.integers(STEPS + 600, size=40).tolist(), True)]:
        pieces = rig.records(config, columns, edges, restarts=restarts, **options)
        assert [(each["id"], each["onset"]) for each in pieces] == [(each["id"], each["onset"]) for each in whole]
        assert [each["estimate"] for each in pieces] == pytest.approx([each["estimate"] for each in whole])
