"""Alerts reach Prometheus, Alertmanager and webhooks."""

import json
import subprocess
import time

import pytest
from scipy import stats

from tests.servers.monitoring import Alertmanager, Prometheus, Receiver
from tests.servers.processes import eventually, program
from tests.servers.service import Service, streamer
from tests.servers.topics import consume, create_topic, produce, records_in

SOURCE = {"time": "t", "step": "200ms", "grace": "0s", "idle": "200ms"}
ODD_LABEL = 'a"b\\c\n<é>'


def errors(alert="proportion > 10%", **settings):
    alert = {"when": alert, "alert_labels": {"severity": "page"}, "annotations": {"runbook": "wiki/errors"}}
    return {
        "model": "proportion",
        "value": "bad",
        "by": {"k8s.app": "k"},
        "half_life": "10m",
        "alerts": {"spike": alert},
    } | settings


def traffic(start, bad, seconds=20, key=ODD_LABEL):
    """500 events a second, of which half fail or none do."""
    return [
        json.dumps({"t": start + number / 500, "k": key, "bad": bad and number % 2}).encode()
        for number in range(500 * seconds)
    ]


def post(service, name, events):
    assert service.request(f"/api/v1/events/{name}", b"\n".join(events))[0] == 200


def test_prometheus_scrapes_the_figures_with_any_label(write_config, tmp_path):
    config = write_config(sources={"s": SOURCE}, metrics={"m": errors(half_life="never")})
    with Service(config) as service, Prometheus(tmp_path / "prometheus", [service.address]) as prometheus:
        post(service, "s", traffic(time.time() - 30, bad=True))
        eventually(lambda: prometheus.query("streamer_observations_total == 10000"))
        expected = {
            "streamer_estimate{metric='m'}": 0.5,
            "streamer_interval_lower": stats.beta.ppf(0.025, 5000.5, 5000.5),
            "streamer_hypothesis_probability{alert='spike'}": 1,
            "streamer_alert_firing": 1,
        }
        for query, value in expected.items():
            (series,) = prometheus.query(query)
            assert (series["metric"]["k8s_app"], float(series["value"][1])) == (ODD_LABEL, pytest.approx(value))
        assert prometheus.query("streamer_events_total{source='s'} == 10000")
        subprocess.run([program("promtool"), "check", "metrics"], input=service.request("/metrics")[1], check=True)


def test_alertmanager_passes_one_firing_and_one_resolution_through_a_kill_and_a_restart(
    broker, name, write_config, tmp_path
):
    def send(events):
        produce(broker.address, name, [(0, None, event) for event in events])

    create_topic(broker.address, name)
    start = time.time() - 200
    with Receiver() as receiver, Receiver(503) as replica_that_is_down:
        alertmanager = Alertmanager(tmp_path / "alertmanager", receiver.url)
        config = write_config(
            name=name,
            kafka={"bootstrap": broker.address},
            notify=[{"alertmanager": [replica_that_is_down.url, alertmanager.url]}],
            sources={name: SOURCE},
            metrics={"m": errors()},
        )
        with alertmanager, Service(config) as service:
            send(traffic(start, bad=False) + traffic(start + 20, bad=True))
            eventually(lambda: receiver.bodies)
            service.kill()
        with alertmanager, Service(config) as service:
            # It forgot the alert when it stopped, so this is the lease being renewed.
            eventually(alertmanager.alerts)
            time.sleep(2)
            send(traffic(start + 100, bad=False, seconds=60))
            eventually(lambda: receiver.bodies[-1]["status"] == "resolved")
            time.sleep(2)
            service.stop()

    firing, resolved = (alert for body in receiver.bodies for alert in body["alerts"])
    assert (firing["status"], resolved["status"]) == ("firing", "resolved")
    labels = {"alertname": "spike", "metric": "m", "monitor": name, "k8s_app": ODD_LABEL, "severity": "page"}
    assert firing["labels"] == resolved["labels"] == labels
    assert firing["startsAt"] == resolved["startsAt"]
    assert firing["annotations"]["runbook"] == "wiki/errors"
    assert "above 10%" in firing["annotations"]["summary"]
    assert len({each["id"] for each in records_in(broker.address, f"{name}.alerts")}) == 2


def test_a_webhook_that_is_down_or_slow_holds_up_nothing_and_loses_nothing_even_in_a_kill(write_config):
    with Receiver(500) as down, Receiver() as slow, Receiver() as healthy:
        notify = [{"webhook": each.url} for each in (down, slow, healthy)]
        config = write_config(
            notify=notify, public_url="http://localhost:1", sources={"s": SOURCE}, metrics={"m": errors()}
        )
        start = time.time() - 200
        slow.is_awake.clear()
        with Service(config) as service:
            post(service, "s", traffic(start, bad=True) + traffic(start + 20, bad=False, seconds=60))
            eventually(lambda: len(healthy.bodies) == 2 and down.calls > 3)
            time.sleep(2)
            assert service.log.count("cannot deliver") == 1
            assert "TOKEN" not in service.log
        down.status = 200
        slow.is_awake.set()
        with Service(config) as service:
            eventually(lambda: all(each.bodies and each.bodies[-1]["state"] == "resolved" for each in (down, slow)))
            service.stop()
    assert [each["state"] for each in healthy.bodies] == ["firing", "resolved"]
    assert down.bodies == healthy.bodies == list({each["id"]: each for each in slow.bodies}.values())


@pytest.mark.parametrize("drain", [True, False])
def test_a_backlog_pages_only_for_what_still_stands(broker, name, write_config, drain):
    create_topic(broker.address, name)
    start = time.time() - 86_400
    events = (
        traffic(start, True, key="ended")
        + traffic(start + 20, False, 60, "ended")
        + traffic(start + 80, True, key="stands")
    )
    produce(broker.address, name, [(0, None, event) for event in events])
    with Receiver() as receiver:
        settings = {"name": name, "kafka": {"bootstrap": broker.address}, "notify": [{"webhook": receiver.url}]}
        config = write_config(**settings, sources={name: SOURCE}, metrics={"m": errors()})
        if drain:
            streamer("run", config, "--drain")
        else:
            with Service(config) as service:
                eventually(lambda: receiver.bodies)
                service.stop()
    assert [(each["labels"]["k8s.app"], each["state"]) for each in receiver.bodies] == [("stands", "firing")]
    assert [each["state"] for each in records_in(broker.address, f"{name}.alerts")] == ["firing", "resolved", "firing"]
    assert consume(broker.address, f"{name}.rejected") == []
