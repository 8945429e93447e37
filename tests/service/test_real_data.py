"""Known results from real data, by every way in."""

import csv
import math
from datetime import datetime

import numpy as np
import pytest
from scipy import stats

from tests.servers.processes import eventually
from tests.servers.service import Service, replay_json, streamer
from tests.servers.topics import create_topic, latest_summaries


@pytest.fixture(params=["replay", "embedded", "kafka"])
def summaries_of(request, write_config, name):
    def run(file, time, metrics, events):
        settings = {"name": name, "sources": {name: {"time": time}}, "metrics": metrics}
        if request.param == "replay":
            return [each for each in replay_json(write_config(**settings), file) if each["type"] == "summary"]
        if request.param == "kafka":
            address = request.getfixturevalue("broker").address
            config = write_config(**settings, kafka={"bootstrap": address})
            create_topic(address, name, partitions=3)
            streamer("send", config, file)
            streamer("run", config, "--drain")
            return latest_summaries(address, name)
        settings["sources"][name]["idle"] = "never"
        config = write_config(**settings)
        with Service(config) as service:
            streamer("send", config, file, "--to", service.address)
            service.stop()
        streamer("run", config, "--drain", cwd=config.parent)
        with Service(config) as service:
            assert service.events_read() == events
            return eventually(lambda: service.items("streams"))

    return run


def test_a_web_log(summaries_of, shared):
    metrics = {"not_found": {"model": "proportion", "value": "status = 404"}}
    (summary,) = summaries_of(shared / "data/apache/apache_noip.jsonl", "time", metrics, 10_000)
    assert summary["posterior"] == {"family": "beta", "alpha": 213.5, "beta": 9787.5}
    assert summary["interval"] == pytest.approx(stats.beta.interval(0.95, 213.5, 9787.5))


@pytest.mark.parametrize("service", ["code", "conv"])
def test_request_traces(summaries_of, shared, service):
    path = shared / f"data/azure_llm/AzureLLMInferenceTrace_{service}.csv"
    rows = list(csv.DictReader(path.read_text().splitlines()))
    seconds = np.array([datetime.fromisoformat(row["TIMESTAMP"][:19] + "Z").timestamp() for row in rows])
    tokens = [float(row["GeneratedTokens"]) for row in rows]
    metrics = {"requests": {"model": "rate", "per": "1s"}, "tokens": {"model": "normal", "value": "GeneratedTokens"}}

    rate, size = summaries_of(path, "TIMESTAMP", metrics, len(rows))

    assert rate["posterior"] == {
        "family": "gamma",
        "shape": sum(seconds > seconds.min()) + 0.5,
        "rate": np.ptp(seconds),
    }
    assert size["interval"] == pytest.approx(stats.ttest_1samp(tokens, 0).confidence_interval(), rel=1e-10)
    assert rate["observations"] == size["observations"] == len(rows)


def test_depression_scores(write_config, tmp_path):
    scores = "26 35 30 25 44 30 33 43 22 43 24 19 39 31 25 28 35 30 26 31 41 36 26 35 33 28 27 34 27 22"
    (path := tmp_path / "scores.csv").write_text("score\n" + scores.replace(" ", "\n"))
    metric = {"model": "normal", "value": "score", "known_sd": 6.495810615739622, "prior": {"mean": 30, "sd": 5}}
    (summary,) = replay_json(write_config(sources={"s": {}}, metrics={"m": metric}), path)
    assert [summary["estimate"], summary["estimate_sd"]] == pytest.approx(
        [30.883620206009738, 1.1539504429303373], rel=1e-13
    )


def test_coal_mine_explosions_counted_by_year(write_config, shared, tmp_path):
    years = [math.floor(float(date)) for date in (shared / "data/coal/coal.csv").read_text().split()[1:]]
    (path := tmp_path / "years.csv").write_text(
        "year,n\n" + "".join(f"{each},{years.count(each)}\n" for each in range(1851, 1963))
    )
    metrics = {
        era: {"model": "rate", "value": "n", "exposure": 1, "where": where}
        for era, where in (("before", "year < 1891"), ("after", "year >= 1891"))
    }
    found = [each["posterior"] for each in replay_json(write_config(sources={"s": {}}, metrics=metrics), path)]
    assert found == [{"family": "gamma", "shape": 125.5, "rate": 40}, {"family": "gamma", "shape": 66.5, "rate": 72}]
