"""The drill in docs/monitoring.md pages."""

import re
import subprocess

from tests.servers.monitoring import Alertmanager, Receiver
from tests.servers.processes import ROOT, eventually
from tests.servers.service import Service


def block(language):
    return re.search(rf"^```{language}\n(.*?)^```", (ROOT / "docs/monitoring.md").read_text(), re.S | re.M)[1]


def test_the_drill_reaches_alertmanagers_receiver(tmp_path):
    with Receiver() as pager, Alertmanager(tmp_path / "alertmanager", pager.url) as alertmanager:
        config = tmp_path / "monitor.yaml"
        config.write_text(block("yaml").replace("http://localhost:9093", alertmanager.url))
        with Service(config) as service:
            service.wait_until_ready()
            subprocess.run(block("sh").replace("localhost:9464", service.address), shell=True, check=True)
            (alert,) = eventually(lambda: pager.bodies)[0]["alerts"]
    assert alert["labels"].items() >= {"alertname": "high", "service": "drill", "severity": "page"}.items()
