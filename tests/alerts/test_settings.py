"""What is refused, what `streamer check` says, and what it costs to ask."""

import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.detection import engine, traffic
from benchmarks.detection.engine import NORMAL, PROPORTION
from streamer.alerts.forecast import Forecast
from streamer.cli.check import describe
from streamer.config.rules import build_rule, build_watch
from streamer.errors import UsageError
from streamer.times import SECOND


@pytest.mark.parametrize(
    ("metric", "alert", "words"),
    [
        (PROPORTION, "proportion between 1% and 2%", "kind: threshold, when: proportion between 1% and 2%"),
        (PROPORTION, "proportion != 1%", "kind: threshold"),
        (NORMAL, "sd < 2", "use 'sd >', or write {kind: threshold, when: sd < 2}"),
        (NORMAL, "variance not between 1 and 2", "use 'variance >'"),
        (PROPORTION, "proportion > 100%", "strictly between 0 and 1"),
        (engine.rate(), "rate < 0", "above 0"),
        (engine.rate(), {"when": "rate < 1", "false_alarm_every": "5s"}, "at least 20s"),
    ],
)
def test_an_alert_that_cannot_keep_its_promise_is_refused_with_the_alternative(metric, alert, words):
    with pytest.raises(UsageError, match=re.escape(words)):
        engine.configure(metric, alert)


def test_llvm_is_loaded_only_by_a_rule_that_needs_it():
    script = """
import sys
import numpy as np
from benchmarks.detection import engine
from streamer.cli.check import describe

columns, threshold = [np.ones((1, 9)), np.ones((1, 9))], {"kind": "threshold", "when": "proportion > 1%"}
change = engine.configure(engine.PROPORTION, "proportion > 1%")
list(describe(change))
engine.play(engine.configure(engine.PROPORTION | {"dispersion": 1}, threshold), columns)
engine.play(engine.configure(engine.PROPORTION, threshold | {"guard": False}), columns)
print("llvmlite" in sys.modules)
engine.play(change, columns)
print("llvmlite" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[2], text=True)
    assert output.split() == ["False", "True"]


@pytest.mark.parametrize("kind", ["change", "threshold"])
@pytest.mark.parametrize(
    ("metric", "when", "weight", "draw"),
    [
        (PROPORTION, "proportion > 1%", 10, traffic.binomial(0.01, 10)),
        (PROPORTION | {"dispersion": 3}, "proportion < 1%", 100, traffic.binomial(0.01, 100)),
        (engine.rate(), "rate < 2", 1, traffic.poisson(2)),
        (NORMAL, "mean > 1", 10, traffic.normal(10, sd=1)),
        (NORMAL, "sd > 1", 10, traffic.spread(10)),
    ],
)
def test_the_forecast_is_near_the_simulated_delay(metric, when, weight, draw, kind):
    config = engine.configure(metric | {"half_life": "200s"}, {"kind": kind, "when": when})
    watched, random = config.metrics["watched"], np.random.default_rng(0)
    settings = watched, watched.alerts["alert"], SECOND
    forecast = Forecast(build_rule(*settings), build_watch(*settings), 200)
    for breach in forecast.breaches():
        levels = np.repeat([breach.before, breach.value], [3000, 1000]) / settings[1].hypothesis.lower
        simulated = np.median(engine.delays(engine.play(config, draw(random, np.tile(levels, (40, 1)))), 3000, 40))
        assert math.isclose(forecast.steps_to_fire(breach, weight), simulated, rel_tol=0.35, abs_tol=1.5)


def test_check_gives_the_promise_for_a_fleet_and_the_delays():
    text = "\n".join(describe(engine.configure(PROPORTION, {"when": "proportion > 1%", "false_alarm_every": "1000h"})))
    assert "1,000 such streams give at most one every 60m" in text
    assert re.search(r"events a second +0.1 +1 +10 +100 +1,000\n +2 times: 2%( +[\d.]+[smhd]){5}\n +5 times: 5%", text)


def test_check_says_when_forgetting_leaves_too_few_data():
    config = engine.configure(PROPORTION | {"half_life": "1m"}, {"kind": "threshold", "when": "proportion > 1%"})
    text = "\n".join(describe(config))
    assert re.search(r"2 times: 2% +never +never", text)
    assert "half_life leaves too few data" in text
