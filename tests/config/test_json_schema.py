"""The JSON Schema takes what the config takes, and the files that are made from it are current."""

import json
import re
import runpy

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from streamer.config import parse_config
from streamer.config.json_schema import json_schema
from streamer.errors import UsageError
from tests.servers.processes import ROOT
from tests.servers.service import streamer

SCHEMA = json_schema()
SECTIONS = [SCHEMA, *SCHEMA["$defs"].values()]
SHORTHANDS = """
name: ${NAME}
shards: ${SHARDS}
kafka: {bootstrap: "a:1,b:2", create_topics: "no", tls: , sasl: {mechanism: plain, username: 7, password: x}}
notify: [{webhook: "https://example.org"}, {alertmanager: ["http://a", "http://b"]}]
sources:
  empty:
  s: {topics: t, time: ts, start: Latest, grace: 0, idle: Never, step: 1m 30s, unwrap: log}
metrics:
  m:
    source: s
    by: service
    where: true
    model: Rate
    value: 1
    dispersion: 2.5
    interval_level: 90%
    predict: "10"
    half_life: never
    prior: {mixture: [{shape: 2, rate: 1}, {quantiles: {0.5: 3, 0.9: 5}}], weights: [1, 1]}
    alerts:
      short: rate > 1
      long: {kind: THRESHOLD, when: rate > 1, for: 1m, probability: "0.9", during: Mon-Fri, alert_labels: {tier: 1}}
experiments:
  e: {source: s, by: {a: b}, arm: arm, control: false, model: normal, value: x, margin: 2%, start: 2027-01-02}
"""


def as_an_editor_reads(text):
    return json.loads(json.dumps(YAML(typ="safe").load(text), default=str))


def errors(document):
    return [error.message for error in Draft202012Validator(SCHEMA).iter_errors(document)]


def examples():
    for path in [*sorted((ROOT / "configs").rglob("*.yaml")), ROOT / "streamer/cli/demo.yaml"]:
        yield pytest.param(path.read_text(), id=path.name)
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        for text in re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.S | re.M):
            yield pytest.param(text if "sources:" in text else "sources: {s: {}}\n" + text, id=page.name)


def test_it_is_a_schema_in_which_every_key_has_a_description():
    Draft202012Validator.check_schema(SCHEMA)
    keys = [(key, each) for section in SECTIONS for key, each in section.get("properties", {}).items()]
    assert [key for key, each in keys if not each.get("description")] == []


@pytest.mark.parametrize("text", list(examples()))
def test_it_accepts_the_examples(text):
    assert errors(as_an_editor_reads(text)) == []


def test_it_accepts_every_shorthand():
    assert parse_config(SHORTHANDS, {"NAME": "n", "SHARDS": "4"}).shards == 4
    assert errors(as_an_editor_reads(SHORTHANDS)) == []


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        *[(f"{key}:", f"{key}x:") for key in ("name", "create_topics", "webhook", "idle", "predict", "for", "weights")],
        ("margin", "margn"),
        ("Rate", "rte"),
        ("1m 30s", "90"),
        ("90%", "90"),
        ("${SHARDS}", "many"),
        ("arm: arm, ", ""),
    ],
)
def test_it_rejects_what_the_config_rejects(right, wrong):
    text = SHORTHANDS.replace(right, wrong, 1)
    with pytest.raises(UsageError):
        parse_config(text, {"NAME": "n", "SHARDS": "4"})
    assert errors(as_an_editor_reads(text))


def test_the_generated_files_are_current():
    generated = runpy.run_path(str(ROOT / "docs/make_keys.py"))["generated"]()
    stale = [path.name for path, text in generated.items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run: python docs/make_keys.py"
    assert streamer("schema").stdout == generated[ROOT / "configs/schema.json"]
