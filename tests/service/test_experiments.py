"""Experiments and release gates in the running service."""

import json
import subprocess
import time

import pytest
from ruamel.yaml import YAML

from tests.servers.processes import ROOT, eventually, program
from tests.servers.service import Service, replay_json, streamer
from tests.servers.topics import latest_summaries

CANARY = {
    "by": ["rollout"],
    "arm": "track",
    "control": "stable",
    "model": "proportion",
    "value": "failed",
    "better": "lower",
    "margin": "20%",
}


@pytest.mark.parametrize("way", ["replay", "kafka"])
def test_a_mobile_games_retention(request, shared, write_config, name, way):
    path = shared / "data/cookie_cats/cookie_cats.csv"
    experiment = {"arm": "version", "control": "gate_30", "model": "proportion", "value": "retention_7"}
    settings = {"name": name, "sources": {name: {}}, "experiments": {"gate": experiment}}
    if way == "replay":
        (record,) = replay_json(write_config(**settings), path)
    else:
        address = request.getfixturevalue("broker").address
        config = write_config(**settings, kafka={"bootstrap": address})
        streamer("send", config, path)
        streamer("run", config, "--drain")
        (record,) = latest_summaries(address, name)
    control, treatment = record["arms"]["gate_30"], record["arms"]["gate_40"]
    assert (record["verdict"], control["observations"], treatment["observations"]) == ("undecided", 44_700, 45_489)
    assert [control["estimate"], *control["interval"]] == pytest.approx(
        [0.1902082727, 0.1865832407, 0.1938595610], abs=1e-9
    )
    assert [control["probability_best"], treatment["probability_best"]] == pytest.approx(
        [0.9992227515, 0.0007772485], abs=1e-9
    )
    assert [control["expected_loss"], treatment["expected_loss"]] == pytest.approx(
        [5.477433e-7, 0.0082017860], rel=1e-6
    )
    lift = [treatment["relative_lift"], *treatment["relative_lift_interval"]]
    assert lift == pytest.approx([-0.0431182144, -0.0688929166, -0.0166350351], abs=1e-9)


def send_rollouts(service, start):
    rates = {"good": 0.1, "bad": 0.3, "edge": 0.12}
    events = [
        {"t": start + second, "rollout": rollout, "track": track, "failed": number < 400 * rate}
        for second in range(30)
        for rollout in rates
        for track, rate in (("stable", 0.1), ("canary", rates[rollout]))
        for number in range(400)
    ]
    assert service.request("/api/v1/events/s", "\n".join(map(json.dumps, events)).encode())[0] == 200


def flagger_answers(service, rollout):
    """Calls each webhook of the manifest, as Flagger would."""
    answers = {}
    for hook in YAML().load(ROOT / "deploy/flagger.yaml")["spec"]["analysis"]["webhooks"]:
        call = {
            "name": "shop",
            "namespace": "default",
            "phase": "Progressing",
            "checksum": rollout,
            "metadata": hook["metadata"],
        }
        answers[hook["type"]] = service.request(hook["url"].partition(":9464")[2], json.dumps(call).encode())[0]
    return [answers[hook] for hook in ("confirm-promotion", "rollback", "rollout")]


def argo_answer(service, rollout):
    """Takes the manifest's measurement, as Argo Rollouts would."""
    (metric,) = YAML().load(ROOT / "deploy/argo-rollouts.yaml")["spec"]["metrics"]
    web = metric["provider"]["web"]
    status, body = service.request(web["url"].partition(":9464")[2].replace("{{args.rollout}}", rollout))
    if status != 200:
        return "Error"
    condition = f'result == "{json.loads(body)[web["jsonPath"].strip("{$.}")]}"'
    return {metric["successCondition"]: "Successful", metric["failureCondition"]: "Failed"}.get(
        condition, "Inconclusive"
    )


@pytest.fixture
def service(write_config):
    with Service(write_config(sources={"s": {"time": "t"}}, experiments={"canary": CANARY})) as running:
        yield running


def test_gates_promote_roll_back_or_wait(service):
    assert (argo_answer(service, "good"), flagger_answers(service, "good")) == ("Error", [412, 412, 200])
    send_rollouts(service, time.time() - 35)
    expected = {
        "good": ("Successful", [200, 412, 200]),
        "bad": ("Failed", [412, 200, 412]),
        "edge": ("Inconclusive", [412, 412, 200]),
        "unknown": ("Error", [412, 412, 200]),
    }
    assert {each: (argo_answer(service, each), flagger_answers(service, each)) for each in expected} == expected
    assert (
        service.request("/api/v1/experiments/canary")[0] == service.request("/api/v1/flagger/rollout", b"[")[0] == 400
    )
    assert [each["labels"]["rollout"] for each in service.items("experiments?limit=2")] == ["bad", "edge", "good"]
    assert {each["alert"] for each in service.items("alerts?label.rollout=bad")} == {"worse", "winner"}
    metrics = service.request("/metrics")[1]
    assert b'streamer_experiment_probability_best{rollout="bad",experiment="canary",arm="stable"} 1\n' in metrics
    subprocess.run([program("promtool"), "check", "metrics"], input=metrics, check=True)


def test_stale_data_pass_no_release(service):
    send_rollouts(service, time.time() - 3600)
    eventually(lambda: service.items("experiments?label.rollout=good")[0]["arms"]["canary"]["decision"] == "no_worse")
    assert (argo_answer(service, "good"), flagger_answers(service, "good")) == ("Error", [503] * 3)
