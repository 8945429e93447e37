"""Small versions of `benchmarks/detection`."""

import numpy as np
import pytest

from benchmarks.detection import cusum, engine, prometheus, promises, real, traffic
from benchmarks.detection.engine import NORMAL, PROPORTION
from benchmarks.detection.traffic import CASES


def name(case):
    return f"{case.when}, {case.name}"


@pytest.fixture
def random():
    return np.random.default_rng(11)


@pytest.mark.parametrize("case", CASES, ids=name)
def test_a_change_alert_keeps_its_promise_and_catches_a_breach(case, random):
    assert promises.false_alarms_per_promise(case, random, streams=50, promise=5000) <= 1
    assert np.isfinite(promises.delays_of_breach(case, random, streams=10, history=1000)).all()


@pytest.mark.parametrize("case", [case for case in CASES if not case.fools_guard], ids=name)
def test_a_threshold_alert_keeps_its_promise(case, random):
    assert len(set(promises.threshold_firings(case, random, streams=1000, steps=250))) <= 10


def test_the_textbook_detector_breaks_its_promise_on_bursty_counts(random):
    bursty = traffic.Case("", engine.rate() | {"dispersion": 1}, "rate > 1", traffic.negative_binomial(1, 10))
    assert promises.false_alarms_per_promise(bursty, random, streams=10, promise=5000) > 10


def test_the_cusums_run_length_is_that_of_a_simulation(random):
    setting = cusum.Setting(None, 1, 2)
    bar = cusum.lowest_bar(setting, 200)
    simulated = cusum.cusum_delays(setting, bar, random.poisson(1, (3000, 4000)), 0)
    assert cusum.run_length(setting, bar) == pytest.approx(simulated.mean(), rel=0.06)


@pytest.mark.parametrize("setting", [cusum.Setting(10, 0.1, 5), cusum.Setting(None, 1, 2)], ids=str)
@pytest.mark.parametrize(("history", "most"), [(360, 1.6), (8640, 1.3)])
def test_the_delay_is_near_the_least_possible(setting, history, most, random):
    bar = cusum.lowest_bar(setting, cusum.STEPS_PER_PROMISE)
    ours, told = cusum.both_delays(setting, bar, random, history, streams=200)
    assert np.median(ours) <= most * np.median(told)


@pytest.mark.parametrize(("per_second", "factor"), [(10, 5), (100, 2)])
def test_it_is_five_times_sooner_than_the_prometheus_rules(per_second, factor, random):
    ours, *theirs = prometheus.median_seconds(random, per_second, factor, streams=40)
    assert 5 * ours <= min(theirs)


@pytest.mark.skipif(not real.DATA.is_dir(), reason="the recorded traffic is absent")
@pytest.mark.parametrize(("file", "most"), list(zip(real.FILES, [129, 5, 20, 71], strict=True)))
def test_recorded_traffic_is_quiet_until_it_rises(file, most):
    series = real.load(file)
    onsets = real.every_onset(series)
    delays = real.delays_of_rise(series, onsets[:: len(onsets) // 60])
    assert real.pages(series)[0] <= 1
    assert np.isfinite(delays).all()
    assert np.median(delays) <= most


@pytest.mark.parametrize("kind", [{}, {"kind": "threshold", "probability": 0.999}], ids=["change", "threshold"])
def test_a_brief_incident_in_a_new_stream_fires_and_resolves_within_seconds(kind, random):
    config = engine.configure(PROPORTION | {"half_life": "2s"}, kind | {"when": "proportion > 2%"})
    levels = np.tile(np.repeat([0.2, 5, 0.2], [6, 8, 40]), (100, 1))
    alerts = engine.play(config, traffic.binomial(0.02, 200)(random, levels))
    assert np.quantile(engine.delays(alerts, 6, 100), 0.9, method="higher") <= 6
    assert np.quantile(engine.delays(alerts._replace(fires=~alerts.fires), 14, 100), 0.9, method="higher") <= 12


@pytest.mark.parametrize(
    ("metric", "when", "draw", "level", "steps"),
    [
        (PROPORTION, "proportion > 1%", traffic.binomial(0.01, 1000), 5, 3),
        (PROPORTION, "proportion > 5%", traffic.binomial(0.05, 10), 5, 36),
        (engine.rate(), "rate > 10", traffic.poisson(10), 5, 24),
        (engine.rate(), "rate < 10", traffic.poisson(10), 0.2, 24),
        (NORMAL, "mean > 1", traffic.normal(1), 3, 36),
        (NORMAL, "mean > 1", traffic.normal(200), 1.5, 1),
        (NORMAL, "sd > 1", traffic.spread(500), 2, 1),
    ],
)
def test_a_threshold_alert_catches_a_clear_breach_in_a_short_run(metric, when, draw, level, steps, random):
    config = engine.configure(metric, {"kind": "threshold", "when": when})
    assert len(set(engine.play(config, draw(random, np.full((20, steps), float(level)))).stream)) == 20


def test_a_daily_cycle_far_above_the_limit_does_not_hide_an_outage(random):
    levels = np.tile(np.r_[50 + 30 * np.sin(np.arange(5000) / 300), np.zeros(100)], (10, 1))
    alerts = engine.play(engine.configure(engine.rate(), "rate < 10"), traffic.poisson(10)(random, levels))
    assert engine.delays(alerts, 5000, 10).max() <= 3
