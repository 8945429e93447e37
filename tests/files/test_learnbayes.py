"""Every case from R's LearnBayes, as a config and a file through `streamer replay`."""

import json

import numpy as np
import pytest

from tests.servers.service import replay_json

PROPORTION = {"model": "proportion", "value": "x", "trials": "n"}
NO_TRIALS = [(0, 0)]


def close(expected, relative=1e-9):
    return pytest.approx(np.array(expected), rel=relative, abs=1e-13)


def beta(pair):
    return dict(zip(("alpha", "beta"), pair, strict=True))


def trials(case):
    return [(case["successes"], case["successes"] + case["failures"])]


def quantiles(case):
    return {"quantiles": dict(zip(case["probabilities"], case["values"], strict=True))}


def discrete(case):
    return {"values": case["values"], "weights": case["weights"]}


def weighing(when, **settings):
    return {"half_life": "never", "dispersion": 1, "alerts": {"h": {"kind": "threshold", "when": when} | settings}}


def check_mixture(case, summary, key, figures):
    assert np.array(summary["posterior"]["weights"]) == close(case["posterior_weights"])
    assert np.array([figures(each) for each in summary["posterior"]["mixture"]]) == close(case[key])


def check_predictive(case, summary):
    pmf, counts = np.array(case["pmf"]), np.arange(len(case["pmf"]))
    mean = pmf @ counts
    assert np.array([summary["predictive"][key] for key in ("mean", "sd")]) == close(
        [mean, (pmf @ (counts - mean) ** 2) ** 0.5]
    )
    assert summary["predictive"]["interval"] == np.searchsorted(pmf.cumsum(), [0.025, 0.975]).tolist()


def check_point_null(case, summary):
    assert 1 - summary["hypotheses"]["h"]["probability"] == close(case["null_posterior"])
    assert 10 ** -summary["hypotheses"]["h"]["log10_evidence"] == close(case["bayes_factor_for_null"])


# Each yields the metric and its (x, n) rows, and is then sent the summary to check.


def beta_select(case):
    summary = yield PROPORTION | {"prior": quantiles(case)}, NO_TRIALS
    # LearnBayes interpolates and rounds.
    assert np.array([summary["posterior"]["alpha"], summary["posterior"]["beta"]]) == close(case["alpha_beta"], 0.01)


def normal_select(case):
    summary = yield {"model": "normal", "value": "x", "known_sd": 1e12, "prior": quantiles(case)}, [(0, 0)]
    assert np.array([summary["posterior"]["mean"], summary["posterior"]["sd"]]) == close([case["mean"], case["sd"]])


def binomial_beta_mix(case):
    prior = {"mixture": list(map(beta, case["alpha_beta"])), "weights": case["weights"]}
    summary = yield PROPORTION | {"prior": prior}, trials(case)
    check_mixture(case, summary, "posterior_alpha_beta", lambda each: [each["alpha"], each["beta"]])


def poisson_gamma_mix(case):
    prior = {
        "mixture": [{"shape": shape, "rate": rate} for shape, rate in case["shape_rate"]],
        "weights": case["weights"],
    }
    metric = {"model": "rate", "value": "x", "exposure": "n", "prior": prior}
    summary = yield metric, zip(case["counts"], case["exposures"], strict=True)
    check_mixture(case, summary, "posterior_shape_rate", lambda each: [each["shape"], each["rate"]])


def normal_normal_mix(case):
    components = [{"mean": mean, "sd": variance**0.5} for mean, variance in case["mean_variance"]]
    metric = {"model": "normal", "value": "x", "known_sd": case["known_variance"] ** 0.5}
    summary = yield metric | {"prior": {"mixture": components, "weights": case["weights"]}}, [(case["observation"], 0)]
    check_mixture(case, summary, "posterior_mean_variance", lambda each: [each["mean"], each["sd"] ** 2])


def pdisc(case):
    summary = yield PROPORTION | {"prior": discrete(case)}, trials(case)
    assert np.array(summary["posterior"]["weights"]) == close(case["posterior_weights"])


def pbetap(case):
    check_predictive(
        case, (yield PROPORTION | {"prior": beta(case["alpha_beta"]), "predict": case["trials"]}, NO_TRIALS)
    )


def pdiscp(case):
    check_predictive(case, (yield PROPORTION | {"prior": discrete(case), "predict": case["trials"]}, NO_TRIALS))


def pbetat(case):
    test = weighing(f"proportion != {case['null_value']}", null_prior=case["null_prior"])
    check_point_null(case, (yield PROPORTION | {"prior": beta(case["alpha_beta"])} | test, trials(case)))


def _sample(case, mean, sd, test):
    metric = {"model": "normal", "value": "x", "known_sd": case["known_sd"], "prior": {"mean": mean, "sd": sd}}
    return metric | test, [(case["sample_mean"], 0)] * case["n"]


def mnormt_onesided(case):
    summary = yield _sample(case, *case["prior_mean_sd"], weighing(f"mean < {case['null_at_most']}"))
    assert summary["hypotheses"]["h"]["probability"] == close(case["null_posterior"])


def mnormt_twosided(case):
    test = weighing(f"mean != {case['null_value']}", null_prior=case["null_prior"])
    check_point_null(case, (yield _sample(case, case["null_value"], case["prior_sd"], test)))


def test_every_case(shared, write_config, tmp_path):
    reference = json.loads((shared / "reference/learnbayes.json").read_text())
    del reference["learnbayes_version"]
    runs = {
        f"{kind}.{n}": globals()[kind.replace(".", "_")](case)
        for kind in reference
        for n, case in enumerate(reference[kind])
    }
    metrics, lines = {}, ["label,x,n"]
    for name, run in runs.items():
        metric, rows = next(run)
        metrics[name] = metric | {"where": f"label = '{name}'"}
        lines += [f"{name},{x},{n}" for x, n in rows]
    (path := tmp_path / "cases.csv").write_text("\n".join(lines))

    records = replay_json(write_config(sources={"s": {}}, metrics=metrics), path)

    summaries = [record for record in records if record["type"] == "summary"]
    assert len(summaries) == 88
    for summary in summaries:
        with pytest.raises(StopIteration):
            runs[summary["metric"]].send(summary)
