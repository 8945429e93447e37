"""The series, in a real Prometheus."""

import json
import re
import subprocess
from collections import Counter

import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamer.adapters.http.prometheus import SERIES
from tests.servers.monitoring import Prometheus
from tests.servers.processes import ROOT, eventually, program
from tests.servers.service import Service
from tests.servers.topics import create_topic, produce

SOURCE = {"step": "100ms", "grace": "0s", "idle": "100ms"}
ERRORS = {
    "model": "proportion",
    "value": "bad",
    "by": ["k"],
    "half_life": "never",
    "dispersion": 1,
    "alerts": {"high": {"kind": "threshold", "when": "proportion > 10%"}},
}
TEST = {"arm": "arm", "control": "a", "model": "proportion", "value": "bad"}
ODD_LABELS = ['a"b\\', "\\n\n", "<b>é😀", "\x1b[31m\x07\t\r", '"} 1\n# HELP x', "{,=}", " "]


def scrape(service, headers=()):
    """The samples by name, once promtool has passed them."""
    text = service.request("/metrics", headers=headers)[1]
    subprocess.run([program("promtool"), "check", "metrics"], input=text, check=True)
    return {each.samples[0].name: each.samples for each in text_string_to_metric_families(text.decode())}


def post(service, events):
    assert service.request("/api/v1/events/s", "\n".join(map(json.dumps, events)).encode())[0] == 200


def dashboard_queries():
    dashboard = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", ())]
    for variable in dashboard["templating"]["list"]:
        if found := re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]):
            queries.append(f"count by ({found[2]}) ({found[1]})")
    values = {"job": "bayes-streamer", "metric": "m", "__rate_interval": "1m", "__range": "1h"}
    return [re.sub(r"\$(\w+)", lambda variable: values[variable[1]], query) for query in queries]


def test_two_workers_give_each_stream_once_and_fill_the_dashboard(broker, name, write_config, tmp_path):
    def observations():
        found = prometheus.query("streamer_observations_total")
        return Counter((each["metric"]["k"], each["value"][1]) for each in found), {
            each["metric"]["instance"] for each in found
        }

    keys, token = [*ODD_LABELS, *map(str, range(60))], "0123456789abcdef"
    events = [{"k": key, "bad": key == "7", "arm": arm} for key in keys for arm in "ab" * 10]
    create_topic(broker.address, name, 2)
    settings = {"sources": {name: SOURCE}, "metrics": {"m": ERRORS}, "experiments": {"ab": TEST}, "read_token": token}
    config = write_config(name=name, kafka={"bootstrap": broker.address}, **settings)
    with (
        Service(config) as one,
        Service(config) as other,
        Prometheus(
            tmp_path / "prometheus", [one.address, other.address], authorization={"credentials": token}
        ) as prometheus,
    ):
        records = [(number % 2, None, json.dumps(event).encode()) for number, event in enumerate(events)]
        produce(broker.address, name, [(0, None, b"?"), *records])
        once_each = Counter((key, "20") for key in keys)
        eventually(lambda: observations() == (once_each, {one.address, other.address}))
        eventually(lambda: prometheus.query("count(streamer_shards_held == 8) == 2"))
        eventually(lambda: prometheus.query(f"sum(streamer_events_total) == {len(events) + 1}"))
        for query in [*dashboard_queries(), *(each for group in SERIES.values() for each in group)]:
            eventually(lambda: prometheus.query(query) or print(query), seconds=45, every=0.5)  # noqa: B023

        headers = {"Authorization": f"Bearer {token}"}
        workers, position = (one, other), f'"position":"{name}/0/0"'.encode()
        eventually(
            lambda: sum(len(scrape(each, headers).get("streamer_estimate", ())) for each in workers) == len(keys)
        )
        eventually(lambda: all(position in each.request("/api/v1/rejected", None, headers)[1] for each in workers))
        one.stop()
        eventually(lambda: observations() == (once_each, {other.address}))


def test_a_long_scrape_comes_in_pieces_that_make_one_valid_whole(write_config):
    metric = {"model": "rate", "exposure": 1, "by": {"metric": "k"}}
    with Service(write_config(sources={"s": SOURCE}, metrics={"m": metric})) as service:
        post(service, ({"k": number} for number in range(10_500)))
        eventually(lambda: service.items("streams?label.metric=7"))
        estimates = scrape(service)["streamer_estimate"]
    assert sorted(int(each.labels["exported_metric"]) for each in estimates) == list(range(10_500))
    assert {each.value for each in estimates} == {1.5}


@pytest.mark.parametrize(("cap", "calm", "whole", "tests"), [(124, 9, 1, 10), (0, 0, 0, 0)])
def test_the_cap_is_shared_says_when_it_bites_and_keeps_what_fires(write_config, cap, calm, whole, tests):
    metrics = {"m": ERRORS, "whole": {"model": "proportion", "value": "bad"}}
    settings = {"metrics": metrics, "experiments": {"ab": TEST | {"by": ["k"]}}, "max_series": cap}
    with Service(write_config(sources={"s": SOURCE}, **settings)) as service:
        post(service, ({"k": key, "bad": False, "arm": arm} for key in range(30) for arm in "ab"))
        post(service, [{"k": "last", "bad": True, "arm": "a"}] * 20)
        eventually(lambda: service.items("alerts?metric=m"))
        samples = scrape(service)
        assert "raise max_series" in service.log
    firing = Counter((each.labels["k"] == "last", each.value) for each in samples["streamer_alert_firing"])
    assert firing == Counter({(True, 1): 1, (False, 0): calm})
    omitted = {each.labels["metric"]: each.value for each in samples["streamer_omitted_streams"]}
    assert omitted == {"m": 30 - calm, "whole": 1 - whole, "ab": 31 - tests}
    assert len(samples.get("streamer_experiment_probability_best", ())) == 2 * tests
    assert sum("k" in each.labels for group in samples.values() for each in group) <= max(cap, 6)
