"""`streamer init` drafts a config that is valid, counts its sample, and gives nothing personal away."""

import csv
import json
import random
from argparse import Namespace
from datetime import UTC, datetime, timedelta

import pytest
from ruamel.yaml import YAML

import streamer
from streamer.cli import init
from streamer.cli.check import describe
from streamer.config import parse_config
from streamer.config.schema import Time
from streamer.errors import StreamerError
from tests.servers.processes import ROOT

START = datetime(2024, 3, 1, 10, tzinfo=UTC)
COUNT = 200


@pytest.fixture
def drafted(tmp_path, capsys):
    """The draft's text, its config, and what it makes of its sample."""

    def draft(sample, name="sample.jsonl"):
        path = tmp_path / name
        if isinstance(sample, list):
            path.write_text("".join(json.dumps(event) + "\n" for event in sample))
        elif isinstance(sample, str):
            path.write_text(sample)
        else:
            path = sample
        init.main(Namespace(file=str(path)))
        text = capsys.readouterr().out
        config = parse_config(text, {})
        assert list(describe(config))
        (tmp_path / "draft.yaml").write_text(text)
        replayed = streamer.replay(tmp_path / "draft.yaml", path)
        assert replayed.rejected.empty
        return text, config, replayed

    return draft


def events(shape):
    """`shape` is given an event's time, its service, whether it failed, and its duration."""
    draw = random.Random(0)
    return [
        shape(START + timedelta(seconds=number), "ab"[number % 2], number % 20 == 0, round(draw.uniform(1, 99), 2))
        for number in range(COUNT)
    ]


def millis(time):
    return int(time.timestamp() * 1000)


def change(time, service, failed, ms):
    row = {"id": millis(time) % 9973, "service": service, "failed": failed, "amount": ms}
    source = {"connector": "postgresql", "ts_ms": millis(time), "lsn": millis(time), "snapshot": "false"}
    return {"before": row, "after": row, "source": source, "op": "c", "ts_ms": millis(time) + 700}


ENVELOPES = {
    "connect": (
        lambda time, service, failed, ms: {
            "schema": {"type": "struct", "optional": False, "fields": [{"type": "int64", "optional": True}]},
            "payload": {"created": millis(time), "service": service, "failed": failed, "amount": ms, "price": "B9A="},
        },
        ("payload.created", "payload.service", {"payload.failed", "payload.amount"}),
    ),
    "debezium": (change, ("source.ts_ms", "after.service", {"after.failed", "after.amount"})),
    "cloudevents": (
        lambda time, service, failed, ms: {
            **{"specversion": "1.0", "id": str(ms), "source": "/shop", "type": service, "time": time.isoformat()},
            "data": {"ok": not failed, "total": str(ms)},
        },
        ("time", "type", {"data.ok", "data.total"}),
    ),
    "segment": (
        lambda time, service, failed, ms: {
            **dict.fromkeys(["originalTimestamp", "sentAt", "receivedAt", "timestamp"], time.isoformat()),
            **{"type": "track", "event": service, "userId": f"u{ms}", "properties": {"revenue": ms}},
        },
        ("timestamp", "event", {"properties.revenue"}),
    ),
    "envoy": (
        lambda time, service, failed, ms: {
            **{"start_time": time.isoformat(), "upstream_cluster": service, "response_code": 503 if failed else 200},
            **{"duration": ms, "upstream_service_time": "-" if failed else str(ms), "response_flags": "-"},
        },
        ("start_time", "upstream_cluster", {"response_code >= 500", "duration", "upstream_service_time"}),
    ),
    "nginx in a shipper's string": (
        lambda time, service, failed, ms: {
            "log": json.dumps(
                {"time_local": f"{time:%d/%b/%Y:%H:%M:%S %z}", "host": service, "status": "502" if failed else "200"}
                | {"request_time": str(ms), "upstream_status": "500, 200" if ms > 97 else "200"}
            )
        },
        ("log.time_local", "log.host", {"log.status >= 500", "log.upstream_status >= 500", "log.request_time"}),
    ),
    "telegraf batch": (
        lambda time, service, failed, ms: {
            "metrics": [
                {"name": "cpu", "tags": {"host": service}, "timestamp": millis(time) * 10**6}
                | {"fields": {"usage_user": ms, "bytes_sent": millis(time) - millis(START)}}
            ]
        },
        ("metrics.timestamp", "metrics.tags.host", {"metrics.fields.usage_user"}),
    ),
    "application log": (
        lambda time, service, failed, ms: {
            **{"@timestamp": time.isoformat(), "k8s.app": service, "level": "ERROR" if failed else "INFO", "pid": ms}
        },
        ("@timestamp", '"k8s.app"', {"lower(level) IN ('error')"}),
    ),
}


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_the_time_labels_and_values_are_found_in_each_envelope(drafted, envelope):
    shape, (time, label, values) = ENVELOPES[envelope]
    _, config, replayed = drafted(events(shape))
    assert config.sources["events"].time.field == time
    assert {tuple(metric.by.values()) for metric in config.metrics.values()} == {(label,)}
    assert {metric.value for metric in config.metrics.values()} == {*values, None}
    assert replayed.summaries.query("metric == 'traffic'")["observations"].tolist() == [COUNT / 2] * 2


@pytest.mark.parametrize("path", sorted((ROOT / "configs/envelopes").glob("*.jsonl")), ids=lambda path: path.stem)
def test_each_example_envelope_gets_the_time_of_its_own_config(path, capsys):
    init.main(Namespace(file=str(path)))
    (drafted,) = parse_config(capsys.readouterr().out, {}).sources.values()
    (written,) = YAML().load(path.with_suffix(".yaml"))["sources"].values()
    assert drafted.time.field == Time.model_validate(written["time"]).field


def test_only_a_databases_inserts_count(drafted):
    sample = [event | {"op": "cudr"[number % 4]} for number, event in enumerate(events(change))]
    assert drafted(sample)[2].summaries.query("metric == 'traffic'")["observations"].sum() == COUNT / 4


def test_the_sample_incident_fires_and_the_sample_test_is_decided(drafted):
    alerts = drafted(ROOT / "configs/requests.jsonl.gz")[2].alerts
    assert alerts.query("metric == 'errors' and state == 'firing'")["labels.service"].tolist() == ["checkout"]
    _, config, replayed = drafted(ROOT / "configs/clicks.jsonl.gz")
    (experiment,) = config.experiments.values()
    assert (experiment.unit, experiment.control, experiment.outcome) == ("userId", "old", "event = 'Order Completed'")
    assert set(replayed.experiments["winner"]) == {"new"}


ODD_NAMES = [
    *["select", "null", "true", "not", "interval", "current_schema", "5xx", "0", "a.b", "a b", 'a"b', "a'b", "a[0]"],
    *["a: b", "# a", "*a", "- a", "{a}", "a,b", "a\\b", "${HOME}", "$${HOME}", "größe (€)", "价格", "traffic", "1e3"],
]


@pytest.mark.parametrize("name", ["sample.jsonl", "sample.csv"])
@pytest.mark.parametrize("start", range(0, len(ODD_NAMES), 7))
def test_fields_may_have_any_name(drafted, tmp_path, name, start):
    label, *amounts = ODD_NAMES[start : start + 7]
    rows = events(
        lambda time, service, _, ms: {f"{label} time": str(time), label: service} | dict.fromkeys(amounts, ms)
    )
    with (tmp_path / "sample.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    summaries = drafted(rows if name.endswith("jsonl") else tmp_path / name)[2].summaries
    assert summaries["observations"].tolist() == [COUNT / 2] * 2 * (len(amounts) + 1)


def test_nothing_personal_or_secret_is_used(drafted):
    def shape(time, service, failed, ms):
        return {
            **{"ts": time.isoformat(), "ms": ms, "contact": f"{service}@example.org", "peer": f"10.0.0.{failed:d}"},
            **{"password": f"hunter{service}", "name": f"Ann {service}", "user": {"city": service}, "salary": ms},
            **{"variant": f"sk-{service * 32}", "group": f"control@{service}.org", "seen": {"ann@example.org": ms}},
        }

    text, config, _ = drafted(events(shape))
    assert [(metric.value, metric.by) for metric in config.metrics.values()] == [("ms", {}), (None, {})]
    assert not [word for word in ("@", "hunter", "Ann", "sk-", "10.0", "salary", "city") if word in text]


def test_a_spreadsheet_with_a_title_day_first_dates_and_decimal_commas(drafted):
    rows = "".join(f"{day:02}/03/2024;Nord;1.00{day % 2},5\n" for day in range(1, 21))
    _, config, replayed = drafted(f"Umsatz, März\n\nDatum;Region;Betrag\n{rows}", "sample.csv")
    assert config.sources["events"].time.format == "%d/%m/%Y"
    assert replayed.summaries["estimate"].tolist() == [pytest.approx(1001, abs=0.1)]


def test_a_guess_at_the_order_of_dates_is_said(drafted, caplog):
    text, config, _ = drafted("day,amount\n3/1/2024,5\n3/2/2024,7\n3/3/2024,6\n", "sample.csv")
    assert config.sources["events"].time.format == "%m/%d/%Y"
    assert "is a guess" in text
    assert "is a guess" in caplog.text


@pytest.mark.parametrize(
    "sample",
    [
        [{"ts": 1709287200, "status": 500, "ms": 0}],
        [{"won": number % 3 == 0, "variant": number % 2} for number in range(50)],
        [{"date": 45352 + number, "change": -1e-9 * (number % 3)} for number in range(50)],
        [{"date": 1851.2 + number**1.2} for number in range(50)],
        [
            {"ts": 1709287200 + number, "ok": number != 7, "error": True, "size": 1e300 * (number % 2) - 1}
            for number in range(50)
        ],
        [
            {"ts": 1709287200 + number, "ok": False, "user": number % 9, "arm": "AB"[number % 9 % 2]}
            for number in range(50)
        ],
    ],
    ids=["one event", "no time", "spreadsheet days", "decimal years", "extremes", "subjects come back"],
)
def test_unusual_samples_give_a_config_that_counts_them_all(drafted, sample):
    assert set(drafted(sample)[2].summaries.groupby("metric")["observations"].sum()) == {len(sample)}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no events"),
        ("a,b\n", "no events"),
        ("note\nhello\nworld\n", "no time, outcome or measurement"),
        ("2024-03-01 10:00:00,Ann,1\n2024-03-01 10:00:01,Bob,2\n", "first row holds values"),
    ],
)
def test_a_file_with_nothing_to_draft_from_is_named_with_the_cause(drafted, content, cause):
    with pytest.raises(StreamerError, match=f"sample.csv: .*{cause}"):
        drafted(content, "sample.csv")


def test_the_largest_float_among_the_values_sets_no_limit(tmp_path, capsys):
    values = [*(number % 7 - 1.5 for number in range(COUNT)), 1.7976931348623157e308]
    events = (json.dumps({"ts": 1_700_000_000 + second, "latency": each}) for second, each in enumerate(values))
    (path := tmp_path / "sample.jsonl").write_text("\n".join(events))
    init.main(Namespace(file=str(path)))
    assert "mean > 5.5" in capsys.readouterr().out
