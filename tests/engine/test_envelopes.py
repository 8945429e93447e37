"""The examples in configs/envelopes, against figures counted from their samples, and what `unwrap` does with worse."""

import json
import random

import pytest
from ruamel.yaml import YAML

from streamer.config import parse_config
from streamer.times import SECOND, parse_time
from tests.engine.rig import Rig, approximately
from tests.servers.processes import ROOT

EXAMPLES = ROOT / "configs/envelopes"
TEN_O_CLOCK = parse_time("2026-01-01T10:00:00Z")
LATE = {("late", "/depots/leeds"): (1, 2), ("late", "/depots/york"): (0, 1)}
LOSS = {("packet_loss", "db"): (3, 20), ("packet_loss", "cache"): (1, 10)}

# The seconds after ten of the last event; and for each stream, the sum of its values and how many they are.
EXPECTED = {
    "connect": (4, {("basket", "de"): (90, 3), ("basket", "fr"): (12, 1)}),
    "debezium": (7, {("amount",): (60, 3), ("risky",): (1, 3), ("declined",): (1, 2)}),
    "debezium_flattened": (4, {("verified", "free"): (1, 2), ("verified", "team"): (1, 1)}),
    "debezium_mongodb": (4, {("items", "north"): (7, 2), ("items", "south"): (1, 1)}),
    "cloudevents": (3.123456, LATE),
    "cloudevents_binary": (3.123456, LATE),
    "segment": (5400, {("revenue",): (90, 3)}),
    "snowplow": (4.25, {("played_to_the_end", "a"): (2, 3), ("played_to_the_end", "b"): (1, 1)}),
    "envoy": (5.12, {("errors", "cart"): (1, 3), ("errors", "search"): (0, 1), ("upstream_ms",): (60, 3)}),
    "nginx": (4, {("errors", "shop.example.org"): (1, 4), ("retried",): (1, 3), ("last_upstream_ms",): (180, 3)}),
    "nginx_shipped": (4, {("errors", "edge"): (1, 4)}),
    "telegraf": (10, LOSS),
    "telegraf_batch": (10, LOSS),
}


def played(name):
    """A known sd lets a mean be read off even one observation."""
    text = (EXAMPLES / f"{name}.yaml").read_text()
    (source,) = parse_config(text, {}).sources
    text = text.replace("normal\n", "normal\n    known_sd: 1\n")
    document = YAML(typ="safe").load(text)
    rig = Rig(document["metrics"], experiments=document.get("experiments", {}), **document["sources"][source])
    return rig.send((EXAMPLES / f"{name}.jsonl").read_bytes().splitlines()).drain()


def total_and_count(summary):
    match summary["posterior"]:
        case {"family": "beta", "alpha": alpha, "beta": beta}:
            return [alpha - 0.5, alpha + beta - 1]
        case {"family": "gamma", "shape": shape, "rate": rate}:
            return [shape - 0.5, rate]
    return [summary["estimate"] * summary["observations"], summary["observations"]]


def test_every_example_has_its_figures():
    assert {path.stem for path in EXAMPLES.iterdir()} == set(EXPECTED)


@pytest.mark.parametrize("name", EXPECTED)
def test_an_example_counts_its_samples(name):
    rig, (last_second, streams) = played(name), EXPECTED[name]
    found = {(each["metric"], *each["labels"].values()): total_and_count(each) for each in rig.summaries()}
    assert found == approximately({stream: [float(total), count] for stream, (total, count) in streams.items()})
    assert rig.clock.latest - TEN_O_CLOCK == round(last_second * SECOND)
    assert rig.fold.reader.absent_fields == []
    assert len(rig.of_type("rejected")) == (name == "connect")


def test_a_decimal_in_base64_is_rejected_with_the_remedy():
    ((reason,),) = played("connect").of_type("rejected", "reason")
    assert reason.startswith("payload.total: 'B88=' is not a number; if it is a decimal in base64, set")


def test_orders_are_joined_to_views_by_user():
    (test,) = played("segment").tests()
    # Neither user of the old page ordered within the half hour, and both of the new page did.
    arms = {name: (arm["observations"], arm["estimate"]) for name, arm in test["arms"].items()}
    assert arms == {"old": (2, pytest.approx(0.5 / 3)), "new": (2, pytest.approx(2.5 / 3))}


def summing(value, unwrap, **keys):
    return Rig({"m": {"model": "rate", "value": value, "exposure": 1} | keys}, unwrap=unwrap)


def test_fields_are_unwrapped_in_turn_and_keep_what_is_around_them():
    body = json.dumps({"items": [{"n": 1}, {"n": 2}]})
    rig = summing("weight * rows[1].body.items.n", ["rows[1].body", "rows[1].body.items"], by="rows[0].body")
    summary = rig.send([{"t": 0, "weight": 10, "rows": [{"body": "x"}, {"body": body}]}]).drain().summary()
    assert (total_and_count(summary), list(summary["labels"].values())) == ([30, 2], ["x"])


def test_a_batch_is_counted_once_whatever_is_in_it_or_beside_it():
    rig = summing("a.n", "a").send([{"t": 0, "a": []}])
    rig.send([{"t": 0, "a": [{"n": 1}, {"n": "x"}, {"n": 2}]}, {"t": 0, "a": {"n": 4}}, {"t": 0, "a": []}]).drain()
    assert total_and_count(rig.summary()) == [7, 3]
    assert rig.of_type("rejected", "position", "count", "reason") == [("s/0/1", 1, "a.n: 'x' is not a number")]
    assert rig.head().progress.next_offset == 4


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (rb'{"t": 0, "a": "{\"n\": \"\\x22\"}"}', "a: the JSON inside the string is broken"),
        (b'{"t": 0, "a": [', "not a JSON object"),
        (b'{"t": 0, "a": "\xff"}', "not a JSON object"),
        (b'{"t": 0, "a": "plain text"}', "a.n is missing"),
        (b"\0\0\0\0\1{}", "kafka.schema_registry"),
        (b'{"t": 0, "a": ' + b"[" * 200_000, "nested too deeply"),
        (b'{"t": 0, "a": "' + b"[" * 200_000 + b'"}', "nested too deeply"),
        (json.dumps({"t": 0, "pad": "x" * 100_000, "a": [0] * 100_000}).encode(), "more than 32 times as large"),
        (json.dumps({"t": 0, "a": "x" * (4 << 20)}).encode(), "larger than the 4 MiB"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_record_that_cannot_be_unwrapped_is_rejected_alone(record, reason):
    good = {"t": 0, "a": [{"n": 1}, {"n": 2}]}
    rig = summing("a.n", "a").send([good, record, good]).drain()
    ((position, found),) = rig.of_type("rejected", "position", "reason")
    assert (position, total_and_count(rig.summary())) == ("s/0/1", [6, 4])
    assert reason in found


def test_a_batch_too_rich_for_one_entry_of_the_log_is_rejected():
    labels = random.Random(0)
    rich = {"t": 0, "a": [{"k": labels.randbytes(1000).hex()} for _ in range(1000)]}
    rig = summing(1, "a", by="a.k").send([rich, {"t": 0, "a": [{"k": "x"}]}]).drain()
    assert max(map(len, rig.log)) < 1 << 20
    assert rig.summary()["observations"] == 1
    assert "send smaller batches" in rig.of_type("rejected", "reason")[0][0]
