import math
import time

import numpy as np
import pytest
from scipy import stats

from benchmarks.detection import engine, traffic
from benchmarks.detection.engine import NORMAL, PROPORTION
from streamer.alerts.kernels.counts import FACTORS
from streamer.alerts.kernels.detector import SHARES
from streamer.alerts.timeline import Ageing, Timeline
from streamer.config.rules import build_rule
from streamer.inference.statistics import Counts
from streamer.times import SECOND
from tests.alerts import rig

PROMISE = 30 * 86400


def first_firing(log_likelihoods, times, limits, is_leaning):
    """Shiryaev–Roberts, a step at a time. `limits` maps each direction to its limit."""
    odds = {direction: np.zeros(len(FACTORS)) for direction in limits}
    for step, log_likelihood in log_likelihoods:
        for direction, limit in limits.items():
            ratios = np.exp(log_likelihood(times(limit, np.power(FACTORS, direction))) - log_likelihood(limit))
            odds[direction] = (odds[direction] + 1) * ratios
            if odds[direction] @ SHARES >= PROMISE * len(limits) and is_leaning(step, limit, direction):
                return step
    return None


def first_firings(config, columns):
    firings = [(stream, step) for stream, step, fires in rig.transitions(rig.records(config, columns)) if fires]
    return [dict(reversed(firings)).get(stream) for stream in range(len(columns[0]))]


@pytest.mark.parametrize(
    ("when", "limits"),
    [("rate > 0.8", {1: 0.8}), ("rate < 0.2", {-1: 0.2}), ("rate not between 0.2 and 0.8", {-1: 0.2, 1: 0.8})],
)
def test_a_rate_fires_at_the_step_of_the_naive_detector(when, limits):
    random = np.random.default_rng(1)
    columns = traffic.poisson(0.4)(random, rig.eventful_levels(random, 8, 600, (0, 0, 1, 1, 5), 120))
    columns[0][:, 0] = 1

    def naive(counts):
        steps = ((step, lambda rate, step=step: stats.poisson.logpmf(counts[step], rate)) for step in range(1, 600))
        return first_firing(steps, np.multiply, limits, lambda step, limit, way: way * (counts[step] - limit) > 0)

    expected = list(map(naive, columns[0]))
    assert sum(step is not None for step in expected) >= 3
    assert first_firings(engine.configure(engine.rate() | {"dispersion": 1}, when), columns) == expected


def test_a_proportion_fires_at_the_step_of_the_naive_detector():
    random = np.random.default_rng(2)
    failures, trials = rig.with_gaps(random, traffic.binomial(0.05, 10)(random, rig.eventful_levels(random, 8, 400)))

    def naive(failures, trials):
        steps = (
            (step, lambda share, step=step: stats.binom.logpmf(failures[step], trials[step], share))
            for step in np.flatnonzero(trials)
        )
        return first_firing(
            steps,
            lambda limit, factor: 1 / (1 + (1 / limit - 1) / factor),
            {1: 0.05},
            lambda step, limit, _: failures[step] > limit * trials[step],
        )

    expected = list(map(naive, failures, trials))
    assert sum(step is not None for step in expected) >= 3
    config = engine.configure(PROPORTION | {"dispersion": 1}, "proportion > 5%")
    assert first_firings(config, [failures, trials]) == expected


def test_a_silence_teaches_the_same_as_steps_that_count_nothing():
    random = np.random.default_rng(4)
    counts = random.poisson(3 * rig.eventful_levels(random, 1, 6000, (0, 0, 0.1, 2), 300))[0].astype(float)
    counts[0], states = 1, []
    for metric, ageing, steps in [
        (engine.rate(), Ageing(steps_per_exposure=1.0), np.flatnonzero(counts)),
        ({"model": "rate", "exposure": "size"}, Ageing(), np.arange(1, 6000)),
    ]:
        watched = engine.configure(metric, "rate > 2").metrics["watched"]
        rule = build_rule(watched, watched.alerts["alert"], SECOND)
        states.append(np.zeros(1, rule.state_dtype))
        news = Counts(counts[steps], np.ones(len(steps)))
        rule.advance(states[-1], Timeline.build(ageing, 0, 6000, np.zeros(len(steps), np.int64), steps, news))
    assert states[0]["comparisons"].all()
    for name in ("steps", "block_weight", "block_total", "surplus", "near_surplus", "comparisons"):
        np.testing.assert_array_equal(states[0][name], states[1][name])


@pytest.mark.parametrize("kind", ["change", "threshold"])
def test_a_year_of_silence_fires_every_stream_once_and_is_cheap(kind):
    config = engine.configure(engine.rate(), {"kind": kind, "when": "rate < 2"})
    columns = traffic.poisson(10)(np.random.default_rng(0), np.ones((1000, 50)))
    rig.records(config, [column[:1] for column in columns])
    began = time.process_time()
    found = rig.transitions(rig.records(config, columns, end=365 * 86400))
    assert time.process_time() - began < 5
    assert [(stream, fires) for stream, _, fires in found] == [(stream, True) for stream in range(1000)]
    assert all(50 <= step < 500 for _, step, _ in found)


def test_blind_steps_are_no_silence():
    config, counts = engine.configure(engine.rate(), "rate < 2"), np.repeat([[10, 0, 10]], [100, 500, 100], axis=1)
    assert [record["state"] for record in rig.records(config, traffic.counted(counts))] == ["firing", "resolved"]
    assert rig.records(config, traffic.counted(counts), blind=range(100, 600)) == []


@pytest.mark.parametrize("when", ["rate > 1e-9", "rate > 5"])
def test_silence_never_fires_a_rise(when):
    config = engine.configure(engine.rate(), {"when": when, "false_alarm_every": "1m"})
    assert rig.records(config, traffic.counted(np.ones((1, 1))), end=10**7) == []


@pytest.mark.parametrize(
    ("metric", "when", "draw"),
    [(PROPORTION, "proportion > 5%", traffic.binomial(0.05, 100)), (NORMAL, "mean > 1", traffic.normal(50))],
)
def test_no_data_resolves_nothing(metric, when, draw):
    columns = draw(np.random.default_rng(0), np.repeat([[0.5, 5]], [100, 20], axis=1))
    assert [record["state"] for record in rig.records(engine.configure(metric, when), columns, end=10**6)] == ["firing"]


def test_the_figures_are_those_of_the_data_since_the_onset():
    random = np.random.default_rng(0)
    values = random.normal(np.repeat([100, 160, 90], [300, 50, 50])[:, None], 10, (400, 2))
    firing, resolved = found = rig.records(engine.configure(NORMAL, "mean > 120"), traffic.measured(values[None]))
    (_, fired, _), (_, recovered, _) = rig.transitions(found)
    assert rig.onset_step(firing) == 300
    for record, data in [(firing, values[300 : fired + 1]), (resolved, values[350 : recovered + 1])]:
        assert record["estimate"] == pytest.approx(data.mean())
        assert record["interval"] == pytest.approx(stats.ttest_1samp(data.ravel(), 0).confidence_interval())


def test_a_rate_is_reported_in_its_own_unit():
    counts = np.repeat([[1, 12]], [500, 20], axis=1)
    (firing,) = found = rig.records(engine.configure(engine.rate("1m"), "rate > 120"), traffic.counted(counts))
    steps = rig.transitions(found)[0][1] - 499
    assert rig.onset_step(firing) == 500
    assert firing["estimate"] == pytest.approx((12 * steps + 0.5) / (steps / 60))


@pytest.mark.parametrize("size", [1, 200])
@pytest.mark.parametrize("when", ["mean > 2", "sd > 0.5", {"kind": "threshold", "when": "mean > 2"}], ids=str)
def test_one_wild_value_fires_nothing(when, size):
    values = np.random.default_rng(0).normal(1, 0.25, (50, 400, size))
    values[:, 300, 0] = 1e6
    assert rig.records(engine.configure(NORMAL, when), traffic.measured(values)) == []


@pytest.mark.parametrize("size", [1, 200])
def test_one_wild_value_neither_hides_a_breach_nor_ends_it(size):
    values = np.random.default_rng(0).normal(np.repeat([1.0, 4.0], [300, 100])[:, None], 0.25, (20, 400, size))
    values[:, [200, 350], 0] = 1e6, -1e6
    found = rig.transitions(rig.records(engine.configure(NORMAL, "mean > 2"), traffic.measured(values)))
    assert [(stream, fires) for stream, _, fires in found] == [(stream, True) for stream in range(20)]
    assert all(300 <= step < 320 for _, step, _ in found)


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1.0), (0.0, 1e-30), (-5e60, 1e60)])
def test_the_units_of_a_mean_do_not_matter(shift, scale):
    random = np.random.default_rng(0)
    values = random.normal(rig.eventful_levels(random, 5, 600)[..., None], 0.5, (5, 600, 4))
    plain = rig.transitions(rig.records(engine.configure(NORMAL, "mean > 2"), traffic.measured(values)))
    moved = rig.records(
        engine.configure(NORMAL, f"mean > {shift + 2 * scale}"), traffic.measured(shift + values * scale)
    )
    assert len(plain) > 5
    assert rig.transitions(moved) == plain


def test_equal_values_fire_only_once_they_are_beyond_the_limit():
    values = np.repeat([1.0, 2.0, 3.0, 1.0], 200)[None, :, None]
    found = rig.transitions(rig.records(engine.configure(NORMAL, "mean > 2"), traffic.measured(values)))
    assert [(step // 20 * 20, fires) for _, step, fires in found] == [(400, True), (600, False)]


def test_a_lasting_breach_at_low_traffic_does_not_flap():
    columns = traffic.binomial(0.01, 1)(np.random.default_rng(0), np.full((20, 50_000), 2.0))
    alerts = engine.play(engine.configure(PROPORTION, "proportion > 1%"), columns)
    assert sorted(alerts.stream.tolist()) == list(range(20))


def test_a_reset_forgets_the_evidence_and_keeps_the_noise():
    watched = engine.configure(PROPORTION, "proportion > 1%").metrics["watched"]
    rule = build_rule(watched, watched.alerts["alert"], SECOND)
    state, steps = np.zeros(1, rule.state_dtype), np.arange(50)
    rule.advance(
        state, Timeline.build(Ageing(), 0, 50, steps * 0, steps, Counts(steps % 2 * 20.0 + 30, steps * 0 + 100.0))
    )
    assert rule.log_evidence(rule.gist(state), Counts.zeros(1)) == pytest.approx(math.log(PROMISE))
    learned = state["surplus"].copy()
    rule.reset(state)
    assert learned.any()
    assert (rule.phases(state), rule.log_evidence(rule.gist(state), Counts.zeros(1))) == (0, 0)
    np.testing.assert_array_equal(state["surplus"], learned)
