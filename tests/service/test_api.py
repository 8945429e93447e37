"""The API against its description, and finding streams."""

import json
import subprocess
import sys
import time
from operator import itemgetter
from pathlib import Path
from unittest.mock import Mock
from urllib.parse import quote

import pytest
from jsonschema import Draft202012Validator

from streamer.adapters.embedded.routes import embedded_routes
from streamer.adapters.http import openapi
from streamer.adapters.http.api import MAX_SEARCH
from streamer.adapters.http.catalogue import SORTS
from streamer.adapters.http.replies import DEFAULT_PAGE, MAX_PAGE
from streamer.adapters.http.server import routes_of
from tests.servers.processes import eventually
from tests.servers.service import Service

HIGH = {"high": {"kind": "threshold", "when": "proportion > 30%", "probability": 0.9}}
SLOW = {"slow": HIGH["high"] | {"when": "proportion > 10%", "for": "1h"}}
ERRORS = {"model": "proportion", "value": "bad", "by": ["zone", "app"], "half_life": "never", "dispersion": 1}
MIXTURE = {"mixture": [{"shape": 2, "rate": 1}, {"shape": 9, "rate": 1}], "weights": [1, 1]}
TEST = {"arm": "arm", "control": "a", "model": "proportion", "where": "arm <> ''"}
CONFIG = {
    "sources": {"s": {"time": "t", "idle": "never"}},
    "metrics": {
        "errors": ERRORS | {"alerts": HIGH | SLOW},
        "delay": {"model": "normal", "value": "ms", "by": ["app"], "predict": 3},
        "grid": {"model": "proportion", "value": "bad", "prior": {"values": [0, 1], "weights": [1, 1]}},
        "mixed": {"model": "rate", "exposure": 1, "prior": MIXTURE},
    },
    "experiments": {
        "ab": TEST | {"value": "bad", "guardrails": {"delay": {"model": "lognormal", "value": "ms"}}},
        "people": TEST | {"unit": "ms", "by": ["zone"], "outcome": "bad", "within": "1s"},
    },
}
APPS = ["Écran", "a.b", "axb", "<b>&'\"%", "", *(f"app-{number}" for number in range(600))]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    (config := tmp_path_factory.mktemp("api") / "config.yaml").write_text(json.dumps(CONFIG))
    start = int(time.time()) - 20
    events = [
        {"t": start, "zone": zone, "app": app, "bad": number < place % 5, "ms": 1 + number * place}
        for place, app in enumerate(APPS)
        for zone in ("eu", "us")
        for number in range(1 + place % 11)
    ]
    events += [
        {"t": start + second, "zone": "eu", "app": "axb", "arm": arm, "bad": number < failures, "ms": number + 1}
        for second in range(15)
        for arm, failures in (("a", 5), ("b", 40 if second < 3 else 20))
        for number in range(50)
    ]
    with Service(config) as running:
        running.request("/api/v1/events/s", "\n".join(["?", *map(json.dumps, events)]).encode())
        eventually(lambda: running.items("alerts?metric=ab"))
        yield running


def closed(schema):
    """The description allows further fields, so that clients do. The service itself may send none."""
    if isinstance(schema, list):
        return list(map(closed, schema))
    if not isinstance(schema, dict):
        return schema
    bar = {"additionalProperties": False} if "properties" in schema else {}
    return bar | {key: closed(value) for key, value in schema.items()}


def test_the_description_has_every_route_and_limit():
    document = openapi.full_description()
    routes = [*routes_of(Mock()), *embedded_routes(Mock())]
    described = {(method.upper(), path) for path, item in document["paths"].items() for method in item}
    assert described == {("GET", openapi.PATH), *((route.method, openapi.path_of(route)) for route in routes)}
    schemas = {
        each.get("name"): each.get("schema") for each in document["paths"]["/api/v1/streams"]["get"]["parameters"]
    }
    limit = document["components"]["parameters"]["limit"]["schema"]
    assert (schemas["sort"]["enum"], schemas["q"]["maxLength"]) == (SORTS, MAX_SEARCH)
    assert (limit["default"], limit["maximum"]) == (DEFAULT_PAGE, MAX_PAGE)


def test_real_answers_have_the_described_fields_and_no_others(service):
    document = closed(json.loads(service.request(openapi.PATH)[1]))
    call = json.dumps({"metadata": {"experiment": "ab"}}).encode()
    special = {
        "/api/v1/streams": ["/api/v1/streams?limit=10000"],
        "/api/v1/experiments/{name}": ["/api/v1/experiments/ab"],
        "/api/v1/flagger/{hook}": ["/api/v1/flagger/rollback", call],
        "/api/v1/events/{source}": ["/api/v1/events/s", b"[]"],
    }
    for path in document["paths"].keys() - {"/metrics", "/api/v1/rejected/{position}"}:
        status, body = service.request(*special.get(path, [path]))
        operation = document["paths"][path].get("get") or document["paths"][path]["post"]
        schema = operation["responses"][str(status)]["content"]["application/json"]["schema"]
        Draft202012Validator(schema | {"components": document["components"]}).validate(answer := json.loads(body))
        assert answer.get("items") != [], path


def test_schemathesis_finds_no_server_error_and_no_answer_that_is_not_described(service, tmp_path):
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.source" = "s"\n"path.name" = "ab"\n')
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", service.url + openapi.PATH, "--checks", checks]
    command += ["--seed", "1", "--max-examples", "15", "--phases", "coverage,fuzzing", "--generation-database", "none"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout
    assert "Traceback" not in service.log


def name_of(summary):
    return summary["metric"], *(value for _, value in sorted(summary["labels"].items()))


def probability_of(summary):
    return max((each["probability"] for each in summary["hypotheses"].values()), default=None)


def calm_of(summary):
    return min(
        (["firing", "pending", "inactive"].index(each["state"]) for each in summary["hypotheses"].values()), default=2
    )


def test_streams_sort_both_ways_across_metrics_and_pages(service):
    streams = sorted(service.items("streams?limit=10000"), key=name_of)
    assert (len(streams), {*map(calm_of, streams)}) == (3 * len(APPS) + 2, {0, 1, 2})
    assert [*map(name_of, service.items("streams?limit=700"))] == [*map(name_of, streams)]
    assert [*map(name_of, service.items("streams?sort=-name"))] == [*map(name_of, streams)][::-1]
    figures = {name: itemgetter(name) for name in ("observations", "estimate")}
    for sort, figure in (figures | {"probability": probability_of, "state": calm_of}).items():
        known, missing = ([each for each in streams if (figure(each) is None) == gap] for gap in (False, True))
        for sign in ("", "-"):
            expected = [*sorted(known, key=figure, reverse=bool(sign)), *missing]
            assert [*map(name_of, service.items(f"streams?sort={sign}{sort}"))] == [*map(name_of, expected)], (
                sign + sort
            )


@pytest.mark.parametrize("text", ["éCRAN", "a.b", "<b>&'\"%", "ERR us  app-59", "del", "nowhere", " "])
def test_search_finds_each_word_in_a_name_or_a_value(service, text):
    names = map(name_of, service.items("streams?limit=10000"))
    expected = [name for name in names if all(word in "\n".join(name).lower() for word in text.lower().split())]
    assert [*map(name_of, service.items(f"streams?q={quote(text)}"))] == expected
    assert bool(expected) == (text != "nowhere")


def test_a_label_filter_is_exact_and_may_be_empty(service):
    assert [*map(name_of, service.items("streams?label.app=app-5&label.zone=us"))] == [("errors", "app-5", "us")]
    assert [*map(name_of, service.items("streams?label.app=&metric=delay"))] == [("delay", "")]
