"""What can be checked of deploy/ without a container engine or a cluster."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from streamer.adapters.http.guard import PROBES
from streamer.adapters.http.prometheus import SERIES
from streamer.config import parse_config
from tests.servers.processes import ROOT, program

DEPLOY = ROOT / "deploy"
RULES = DEPLOY / "prometheus/rules.yaml"


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_compose_file_is_valid_and_its_parts_agree(tmp_path):
    services = YAML(typ="safe").load(run(program("docker-compose"), "-f", DEPLOY / "compose.yaml", "config"))[
        "services"
    ]
    for service in YAML(typ="safe").load(DEPLOY / "compose.yaml")["services"].values():
        assert all((DEPLOY / each.split(":")[0]).is_file() for each in service["volumes"] if each.startswith("."))
        assert all(each.startswith("127.0.0.1:") for each in service.get("ports", ()))
    configs = "".join(path.read_text() for path in (DEPLOY / "compose").iterdir())
    assert {*re.findall(r"([a-z][\w-]+):\d{4}", configs)} - {"localhost"} == services.keys() - {"kafka", "grafana"}
    assert parse_config((DEPLOY / "compose/streamer.yaml").read_text(), services["worker-2"]["environment"]).kafka
    shutil.copy(RULES, tmp_path)
    run(program("promtool"), "check", "config", shutil.copy(DEPLOY / "compose/prometheus.yaml", tmp_path))
    run(program("amtool"), "check-config", DEPLOY / "compose/alertmanager.yaml")


@pytest.mark.parametrize("path", sorted((DEPLOY / "kubernetes").iterdir()), ids=lambda path: path.name)
def test_manifests_are_valid_and_probe_what_the_service_serves(path):
    report = run(Path(sys.executable).with_name("kubernetes-validate"), "--strict", path)
    settings, workload, *others = YAML(typ="safe").load_all(path)
    assert report.count("passed") == len(others) + 2, report
    (container,) = workload["spec"]["template"]["spec"]["containers"]
    config = parse_config(
        settings["data"]["config.yaml"], {each["name"]: "x" * 32 for each in container.get("env", ())}
    )
    assert config.listen == ("0.0.0.0", container["ports"][0]["containerPort"])
    assert (container["livenessProbe"]["httpGet"]["path"], container["readinessProbe"]["httpGet"]["path"]) == PROBES
    assert config.kafka or config.write_token


HEALTHY = {
    "up": "1x40",
    "streamer_ready": "1x40",
    "streamer_stuck": "0x40",
    "streamer_shards": "16x40",
    "streamer_shards_held": "16x40",
    "streamer_lag_events": "500x40",
    "streamer_events_total": "0+6000x40",
    "streamer_rejected_events_total": "0+6x40",
    "streamer_late_events_total": "0+60x40",
    "streamer_lost_events_total": "5x40",
    "streamer_watermark_timestamp_seconds": "0+60x40",
    "streamer_snapshot_age_seconds": "20x40",
    "streamer_undelivered_alerts": "0x40",
    "streamer_omitted_streams": "0x40",
}
IDLE = {name: "0x40" for name in HEALTHY if name.endswith(("_total", "lag_events", "timestamp_seconds"))}
FAULTS = {
    "StreamerAbsent": {"up": "_x40"},
    "StreamerDown": {"up": "0x40"},
    "StreamerWorkerDown": {"up/other": "0x40"},
    "StreamerNotReady": {"streamer_ready": "0x40"},
    "StreamerStuck": {"streamer_stuck": "1x40"},
    "StreamerShardsUnheld": {"streamer_shards_held": "8x40"},
    "StreamerLagging": {"streamer_lag_events": "7000x40"},
    "StreamerTimeStandsStill": {"streamer_watermark_timestamp_seconds": "9x40"},
    "StreamerRejectingEvents": {"streamer_rejected_events_total": "0+120x40"},
    "StreamerLateEvents": {"streamer_late_events_total": "0+600x40"},
    "StreamerLostEvents": {"streamer_lost_events_total": "5x20 9x20"},
    "StreamerSnapshotOld": {"streamer_snapshot_age_seconds": "900+60x40"},
    "StreamerAlertsUndelivered": {"streamer_undelivered_alerts": "3x40"},
    "StreamerSeriesCapped": {"streamer_omitted_streams": "3x40"},
}


def scenario(changes, alerts):
    """Forty minutes, with a sample each minute, at whose end just those alerts fire."""
    series = [
        {"series": f'{name}{{job="bayes-streamer", instance="{instance}"}}', "values": values}
        for key, values in (HEALTHY | changes).items()
        for name, _, instance in [key.partition("/")]
    ]
    firing = [{"labels": f'{{alertname="{alert}"}}', "value": 1} for alert in alerts]
    check = {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "40m", "exp_samples": firing}
    return {"interval": "1m", "input_series": series, "promql_expr_test": [check]}


def test_each_health_rule_fires_on_its_fault_alone(tmp_path):
    assert {*re.findall(r"alert: (\w+)", RULES.read_text())} == FAULTS.keys()
    assert HEALTHY.keys() - {"up"} <= {name for group in SERIES.values() for name in group}
    tests = [scenario({}, []), scenario(IDLE | FAULTS["StreamerSnapshotOld"], [])]
    tests += [scenario(changes, [alert]) for alert, changes in FAULTS.items()]
    (path := tmp_path / "tests.yaml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": tests}))
    run(program("promtool"), "check", "rules", "--lint-fatal", RULES)
    run(program("promtool"), "test", "rules", path)
