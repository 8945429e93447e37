"""Schema Registry's framing, as confluent-kafka's serializers write it, and Kafka's headers."""

import asyncio
import json
import ssl
from contextlib import asynccontextmanager
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import numpy as np
import pyarrow as pa
import pytest
import trustme
from confluent_kafka import Producer
from confluent_kafka.schema_registry import SchemaReference
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from ruamel.yaml import YAML

from streamer.adapters.kafka import opening
from streamer.adapters.registry import schemas
from streamer.adapters.registry.client import RegistryError
from streamer.config import Source
from streamer.config.kafka import SchemaRegistry
from streamer.engine.events import Events
from tests.engine.rig import Rig
from tests.servers.processes import ROOT, eventually, free_port
from tests.servers.registry import MockRegistry
from tests.servers.service import Service, streamer
from tests.servers.topics import create_topic, latest_summaries, produce, records_in

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
ID = UUID("8c0b1d0e-55a4-4c2f-9f43-0d6a1b2c3d4e")


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": each} for key, each in fields.items()]}


def logical(kind, name, **details):
    return {"type": kind, "logicalType": name} | details


def frame(number):
    return b"\0" + number.to_bytes(4)


TIME, MONEY = logical("long", "timestamp-millis"), logical("bytes", "decimal", precision=9, scale=2)
COLOUR = {"type": "enum", "name": "Colour", "symbols": ["red", "green"]}
ORDER = record("Order", ts=TIME, total=MONEY)


@pytest.fixture
def registry():
    with MockRegistry() as running:
        yield running


@asynccontextmanager
async def reading(url, *, is_patient=False, **settings):
    """Yields a function from records to the lots that the fold would get."""
    registry = schemas.Registry(SchemaRegistry(url=url, **settings), is_patient=is_patient)

    async def read(*values):
        events = Events(pa.array(values, pa.binary()), np.arange(len(values)), "t/0/")
        while True:
            try:
                return list(opening.opened(iter([(events, len(values))]), None, Source(), registry))
            except schemas.SchemasWanted as wanted:
                await wanted.look_up()
                await asyncio.sleep(0)

    try:
        yield read
    finally:
        await registry.close()


async def outcomes(url, *values, **settings):
    """For each record, its event, or the reason why it has none."""
    async with reading(url, **settings) as read:
        ((events, _),) = await read(*values)
    faults = events.faults.to_pylist() if events.faults else [None] * len(events)
    return [fault or json.loads(value) for fault, value in zip(faults, events.values.to_pylist(), strict=True)]


@pytest.fixture
def no_patience(monkeypatch):
    monkeypatch.setattr(schemas, "_PATIENCE", 0)


TYPES = [
    (TIME, NOON, 1_767_268_800_000),
    (logical("long", "timestamp-micros"), NOON, 1_767_268_800_000_000),
    (TIME, 2**63 - 1, 2**63 - 1),
    (logical("long", "local-timestamp-millis"), 1_767_268_800_000, "2026-01-01T12:00:00"),
    (logical("int", "date"), date(1969, 7, 20), "1969-07-20"),
    (logical("int", "time-millis"), time(8, 30), "08:30:00"),
    (MONEY, Decimal("-19.99"), -19.99),
    (logical("fixed", "decimal", precision=9, scale=3, size=8) | {"name": "Fixed"}, Decimal("1.500"), 1.5),
    (logical("string", "uuid"), ID, str(ID)),
    (["null", "int", "string"], "seven", "seven"),
    (["null", MONEY], Decimal("0.05"), 0.05),
    (["null", "double"], None, None),
    ("double", float("nan"), None),
    ([record("Card", digits="int"), record("Cash", till="string")], {"till": "é"}, {"till": "é"}),
    (COLOUR, "green", "green"),
    ("bytes", b"\xff\x00", "/wA="),
    ({"type": "map", "values": {"type": "array", "items": "boolean"}}, {"a.b": [True]}, {"a.b": [True]}),
    (record("Node", next=["null", "Node"]), {"next": {"next": None}}, {"next": {"next": None}}),
]


async def test_each_avro_type_becomes_what_the_manual_says(registry):
    values = [registry.serializer(record("Event", x=kind))({"x": written}) for kind, written, _ in TYPES]
    assert await outcomes(registry.url, *values) == [{"x": read} for _, _, read in TYPES]


async def test_references_are_followed_and_each_is_fetched_once(registry):
    colour, paint = SchemaReference("Colour", "shop/colour", 1), SchemaReference("Paint", "paint", 1)
    registry.register(colour.subject, schema=json.dumps(COLOUR))
    registry.register("paint", schema=json.dumps(record("Paint", colour="Colour")), references=[colour.to_dict()])
    car = {"body": {"colour": "red"}, "roof": "green"}
    value = registry.serializer(record("Car", body="Paint", roof="Colour"), [paint, colour])(car)
    registry.requests.clear()
    assert await outcomes(registry.url, value, value) == [car, car]
    assert registry.requests == ["/schemas/ids/3", "/subjects/paint/versions/1", "/subjects/shop%2Fcolour/versions/1"]


async def test_a_record_that_cannot_be_read_gets_its_cause_and_spoils_no_other(registry):
    good = registry.serializer(record("Event", word="string", colour=COLOUR))({"word": "hi", "colour": "red"})
    lost = [{"name": "X", "subject": "gone", "version": 1}]
    node = registry.register("node", schema=json.dumps(record("Node", next=["null", "Node"])))
    causes = {
        good[:-2]: "damaged Avro: it ends too soon (schema 1)",
        good + b"!": "bytes are left after the last field",
        good[:-1] + b"\x10": "a value is not one that its type can have",
        good.replace(b"hi", b"\xff\xfe"): "a string is not UTF-8",
        frame(1) + b"\xfe" + b"\xff" * 8 + b"\x01": "it ends too soon",
        frame(node) + b"\x02" * 500_000: "nested too deeply",
        frame(999): "the schema registry has no schema with the id 999",
        frame(2**32 - 1): "no schema id follows",
        b"\0\0": "no schema id follows",
        frame(registry.register("p", schema="message A {}", schemaType="PROTOBUF")): "is Protobuf; only Avro and JSON",
        frame(registry.register("a", schema='"X"', references=lost)): "refers to version 1 of 'gone', which",
        frame(registry.register("b", schema='{"type": "record"}')): "is not valid Avro",
    }
    first, *reasons, last = await outcomes(registry.url, good, *causes, good)
    assert first == last == {"word": "hi", "colour": "red"}
    assert [reason for reason, cause in zip(reasons, causes.values(), strict=True) if cause not in reason] == []


async def test_an_unknown_id_is_asked_about_again_later(registry, monkeypatch):
    async with reading(registry.url) as read:
        assert (await read(frame(1) + b"{}"))[0][0].faults
        registry.register("late", schema="{}", schemaType="JSON")
        assert (await read(frame(1) + b"{}"))[0][0].faults
        monkeypatch.setattr(schemas, "monotonic", lambda: 2**62)
        assert (await read(frame(1) + b"{}"))[0][0].values.to_pylist() == [b"{}"]


async def test_avro_that_grows_large_as_json_is_handed_on_in_pieces(registry, monkeypatch):
    monkeypatch.setattr(opening, "MAX_BYTES", 2 * len('{"n":1}'))
    async with reading(registry.url) as read:
        lots = await read(*[registry.serializer(record("Event", n="int"))({"n": 1})] * 5)
    assert [(events.offsets.tolist(), after) for events, after in lots] == [([0, 1], 2), ([2, 3], 4), ([4], 5)]


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        ((503, "busy"), "answers with status 503$"),
        ((403, {"error_code": 40301}), "does not let this user read schemas"),
        ((404, {"error_code": 404}), "status 404 and no schema; check kafka.schema_registry.url"),
        ((200, "<html>"), "status 200 and no schema"),
        ((200, {"schema": "x" * (9 << 20)}), "more than 8 MiB"),
    ],
)
async def test_only_the_registry_itself_can_call_a_schema_unknown(registry, no_patience, failure, cause):
    registry.failure = failure
    with pytest.raises(RegistryError, match=cause):
        await outcomes(registry.url, frame(1))


async def test_a_registry_with_tls_and_a_password(tmp_path, no_patience):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    right = {"username": "shop", "password": "s3cr€t", "tls": {"ca_file": tmp_path / "ca.pem"}}
    with MockRegistry("shop:s3cr€t", context) as registry:
        value = frame(registry.register("s", schema="{}", schemaType="JSON")) + b'{"n": 1}'
        assert await outcomes(f"https://127.0.0.1:{free_port()}, {registry.url}/", value, **right) == [{"n": 1}]
        for change, cause in [
            ({"password": "s3cr3t"}, "refuses the username or password$"),
            ({"username": None, "password": None}, "wants a username and password$"),
            ({"tls": None}, "not trusted .* kafka.schema_registry.tls.ca_file$"),
        ]:
            with pytest.raises(RegistryError, match=f"^the schema registry at {registry.url} [a-z ]*{cause}"):
                await outcomes(registry.url, value, **right | change)


def test_without_a_registry_a_framed_record_is_rejected_as_such(registry):
    value = registry.serializer(ORDER)({"ts": NOON, "total": Decimal(1)})
    rig = Rig({"m": {"model": "rate"}}).send([value, b"junk"])
    (framed, junk) = rig.of_type("rejected", "reason")
    assert "kafka.schema_registry" in framed[0]
    assert "not a JSON object" in junk[0]


def test_a_mixed_topic_waits_for_the_registry_and_is_then_counted_exactly(broker, registry, name, write_config):
    old = registry.serializer(ORDER)
    new = registry.serializer(record("Order", colour=["null", COLOUR], total="double", ts=TIME))
    framed_json = registry.serializer({"type": "object", "title": "Order"}, kind="JSON", serializer=JSONSerializer)
    values = [
        old({"ts": NOON, "total": Decimal("10.25")}),
        new({"ts": NOON, "total": 20.5, "colour": "red"}),
        frame(999) + b"?",
        new({"ts": NOON, "total": 1.0, "colour": None}),
        framed_json({"ts": NOON.isoformat(), "total": 30, "colour": "red"}),
        old({"ts": NOON, "total": Decimal(5)})[:-1],
        None,
        json.dumps({"ts": NOON.isoformat(), "total": 0.75}).encode(),
    ]
    for topic, records in ((name, values), (f"{name}-plain", [b"{}"] * 3)):
        create_topic(broker.address, topic)
        produce(broker.address, topic, [(0, None, value) for value in records])
    config = write_config(
        name=name,
        kafka={"bootstrap": broker.address, "schema_registry": registry.url},
        sources={name: {"time": "ts"}, f"{name}-plain": {}},
        metrics={
            "total": {"source": name, "model": "normal", "known_sd": 1, "value": "total", "by": ["colour"]},
            "plain": {"source": f"{name}-plain", "model": "rate"},
        },
    )

    registry.failure = (503, "busy")
    with Service(config) as service:
        service.wait_for_line("the schema registry at .* answers with status 503; the records that need it wait")
        eventually(lambda: service.events_read() == 3)
        assert records_in(broker.address, f"{name}.rejected") == []
        registry.failure = None
        eventually(lambda: service.events_read() == 3 + 7)
        service.stop()
    streamer("run", config, "--drain")

    summaries = [each for each in latest_summaries(broker.address, name) if each["metric"] == "total"]
    found = {each["labels"]["colour"]: (each["observations"], each["estimate"]) for each in summaries}
    assert found == {"": (3, pytest.approx(4)), "red": (2, pytest.approx(25.25))}
    assert {each["position"]: each["reason"] for each in records_in(broker.address, f"{name}.rejected")} == {
        f"{name}/0/2": "the schema registry has no schema with the id 999",
        f"{name}/0/5": "damaged Avro: it ends too soon (schema 1)",
    }


def test_cloudevents_in_binary_mode_are_read_from_headers(broker, name, write_config):
    example = ROOT / "configs/envelopes/cloudevents_binary"
    create_topic(broker.address, name)
    producer = Producer({"bootstrap.servers": broker.address, "compression.type": "lz4"})
    for event in map(json.loads, example.with_suffix(".jsonl").read_text().splitlines()):
        headers = {key: event.pop(key) for key in list(event) if key.startswith("ce_")}
        producer.produce(name, json.dumps(event), headers=headers)
    producer.produce(name, None, headers=headers)
    producer.produce(name, "{}", headers={"ce_type": b"\xff"})
    assert producer.flush(60) == 0
    document = YAML(typ="safe").load(example.with_suffix(".yaml"))
    document["sources"]["parcels"]["topics"] = name

    streamer("run", write_config(name=name, kafka={"bootstrap": broker.address}, **document), "--drain")

    posteriors = {each["labels"]["depot"]: each["posterior"] for each in latest_summaries(broker.address, name)}
    assert posteriors == {
        "/depots/leeds": {"family": "beta", "alpha": 1.5, "beta": 1.5},
        "/depots/york": {"family": "beta", "alpha": 0.5, "beta": 1.5},
    }
    (rejected,) = records_in(broker.address, f"{name}.rejected")
    assert (rejected["position"], rejected["reason"]) == (f"{name}/0/5", "the header ce_type is not text in UTF-8")
