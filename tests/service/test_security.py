"""Logins, certificates and ACLs, on a real broker."""

import asyncio
import json
from pathlib import Path

import pytest
import trustme
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from cryptography.hazmat.primitives import serialization

from streamer.adapters.kafka import sender
from streamer.config import parse_config, validate_config
from streamer.engine import codec
from streamer.engine.log import Entry
from streamer.errors import StreamerError, UsageError
from tests.servers.processes import eventually, free_port
from tests.servers.secure_kafka import LONG_AGO, PASSWORD, SecureBroker
from tests.servers.service import Service, streamer
from tests.servers.topics import consume, create_topic, latest_summaries, records_in, with_admin

WRONG = "tr0ub4dor"
METRIC = {
    "model": "proportion",
    "value": "failed",
    "half_life": "never",
    "dispersion": 1,
    "alerts": {"high": {"kind": "threshold", "when": "proportion > 10%", "probability": 0.9}},
}


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    with SecureBroker(tmp_path_factory.mktemp("secure")) as running:
        yield running


@pytest.fixture(scope="module")
def files(secure):
    """Certificates and keys, by name."""
    client = secure.keystore("client", "client", common_name="root")
    key = serialization.load_pem_private_key(Path(client).read_bytes(), None)
    locked = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(PASSWORD.encode()),
    )
    return {
        "ca": secure.ca_file,
        "client": client,
        "locked": secure.save("locked", trustme.Blob(locked)),
        "stranger": secure.keystore("stranger", "client", trustme.CA(), common_name="root"),
        "old": secure.keystore("old", "client", common_name="root", **LONG_AGO),
        "junk": secure.save("junk", trustme.Blob(b"\x30\x82 not PEM")),
    }


@pytest.fixture
def document(secure, files, name):
    def make(listener, **kafka):
        if "tls" in kafka:
            kafka["tls"] = {key: files.get(value, value) for key, value in kafka["tls"].items()}
        kafka = {"bootstrap": secure.addresses[listener]} | kafka
        return {"name": name, "kafka": kafka, "shards": 2, "sources": {name: {"time": "ts"}}, "metrics": {"m": METRIC}}

    return make


def login(mechanism="SCRAM-SHA-512", username="root", password=PASSWORD):
    return {"sasl": {"mechanism": mechanism, "username": username, "password": password}}


def tls(**keys):
    return {"tls": {"ca_file": "ca"} | keys}


def events_file(folder, seconds):
    """Ten events a second, of which half fail, and one that is rejected."""
    lines = [json.dumps({"ts": second, "failed": number % 2}) for second in seconds for number in range(10)]
    (path := folder / "events.jsonl").write_text("\n".join([*lines, json.dumps({"ts": seconds[-1]})]))
    return path


async def send_one(document):
    config = validate_config(document, {})
    async with sender.connected(config) as connection:
        await connection.send(config.name, [b"{}"])


async def first_offsets(address, *partitions):
    async with AIOKafkaConsumer(bootstrap_servers=address) as consumer:
        return list((await consumer.beginning_offsets([TopicPartition(*each) for each in partitions])).values())


def settings_of(address, topic):
    resource = ConfigResource(ConfigResourceType.TOPIC, topic)
    (response,) = with_admin(address, lambda admin: admin.describe_configs([resource]))
    return {entry[0]: entry[1] for entry in response.resources[0][4]}


def test_the_service_needs_no_more_than_topics_prints(secure, document, write_config, name, tmp_path, monkeypatch):
    monkeypatch.setenv("KAFKA_PASSWORD", PASSWORD)
    feeder = write_config(**document("login", **login("PLAIN"), **tls())).rename(tmp_path / "feeder.yaml")
    config = write_config(
        **document("login", **login(username="shop", password="${KAFKA_PASSWORD}"), **tls(), create_topics=False)
    )
    create_topic(secure.address, name)
    outputs = [streamer("topics", config, "--replicas", 1).stdout, streamer("check", config).stdout]
    secure.administer(outputs[0])
    assert settings_of(secure.address, f"{name}.deltas")["retention.ms"] == "-1"
    assert settings_of(secure.address, f"{name}.summaries")["cleanup.policy"] == "compact"

    for turn in (1, 2):
        streamer("send", feeder, events_file(tmp_path, range(10 * turn, 10 * turn + 10)))
        with Service(config) as service:
            service.wait_until_ready()
            eventually(lambda: service.events_read() == 101 * turn)  # noqa: B023
            service.stop()
        assert "error" not in service.log
        outputs.append(service.log)
    outputs.append(streamer("run", config, "--drain").stderr)

    (summary,) = latest_summaries(secure.address, name)
    assert (summary["observations"], summary["posterior"]["alpha"]) == (200, 100.5)
    assert {each["state"] for each in records_in(secure.address, f"{name}.alerts")} == {"firing"}
    assert len({each["position"] for each in records_in(secure.address, f"{name}.rejected")}) == 2
    assert all(asyncio.run(first_offsets(secure.address, (f"{name}.deltas", 0), (f"{name}.snapshots", 0))))
    outputs += [repr(codec.decode(entry, Entry)) for _, entry in consume(secure.address, f"{name}.deltas")]
    assert not any(PASSWORD in output for output in outputs)

    secure.administer(
        f"kafka-acls.sh --bootstrap-server {secure.address} --remove --force --allow-principal User:shop "
        f"--operation Write --operation Delete --topic {name}.alerts --topic {name}.deltas"
    )
    (line,) = streamer("run", config, "--drain", status=1).stderr.splitlines()
    assert f"denies Write on the topic {name}.alerts, Write and Delete on the topic {name}.deltas;" in line


@pytest.mark.parametrize(
    ("listener", "kafka"),
    [
        ("login", login("PLAIN") | tls()),
        ("login", login("scram-sha-256") | tls()),
        ("unencrypted", login("PLAIN") | {"security_protocol": "sasl_plaintext"}),
        ("tls", tls()),
        ("misnamed", tls(check_hostname=False)),
        ("mutual", tls(cert_file="client")),
        ("mutual", tls(cert_file="client", key_file="locked", key_password=PASSWORD)),
    ],
)
def test_each_way_of_logging_in_works(secure, document, name, listener, kafka):
    asyncio.run(send_one(document(listener, **kafka)))
    assert consume(secure.address, name) == [(None, b"{}")]


@pytest.mark.parametrize(
    ("listener", "kafka", "cause"),
    [
        ("login", login(password=WRONG) | tls(), "refuses the username or password"),
        ("login", login("PLAIN", password=WRONG) | tls(), "refuses the username or password"),
        ("login", login(username="nobody") | tls(), "refuses the username or password"),
        ("login", login(username="guest") | tls(), "denies Write on the topic"),
        ("login", tls(), "wants a login; set kafka.sasl, with the mechanism PLAIN or SCRAM-SHA-256 or SCRAM-SHA-512"),
        ("login", {}, "wants TLS, but kafka.security_protocol is PLAINTEXT"),
        ("login", login() | {"security_protocol": "SASL_PLAINTEXT"}, "wants TLS"),
        ("login", login(), "has a certificate that is not trusted"),
        ("unencrypted", login("PLAIN"), "does not use TLS, but kafka.security_protocol is SASL_SSL"),
        ("unencrypted", {}, "wants a login"),
        ("unencrypted", login() | {"security_protocol": "SASL_PLAINTEXT"}, "kafka.sasl.mechanism can be PLAIN$"),
        ("tls", login() | tls(), "does not use SASL"),
        ("expired", tls(), "has a certificate that has expired"),
        ("misnamed", tls(), "has a certificate for another host name"),
        ("forwarding", {}, r"sends clients on to 127.0.0.1:\d+, which wants TLS"),
        ("mutual", tls(), "wants a client certificate"),
        ("mutual", tls(cert_file="stranger"), "refuses the client certificate"),
        ("mutual", tls(cert_file="old"), "refuses the client certificate"),
        ("tls", tls(ca_file="absent.pem"), "kafka.tls.ca_file: absent.pem cannot be read: No such file"),
        ("tls", tls(ca_file="junk"), "kafka.tls.ca_file: holds no certificate"),
        ("mutual", tls(cert_file="junk"), "must hold a certificate and its key"),
        ("mutual", tls(cert_file="client", key_file="stranger"), "key_file: is not the key of the certificate"),
        ("mutual", tls(cert_file="client", key_file=f"-----BEGIN\n{WRONG}"), "key_file: expected the name of a file"),
        ("mutual", tls(cert_file="client", key_file="locked"), "key_password: is required"),
        ("mutual", tls(cert_file="client", key_file="locked", key_password=WRONG), "key_password: is wrong"),
    ],
)
def test_a_refusal_names_its_cause(document, listener, kafka, cause):
    with pytest.raises(StreamerError, match=cause) as failure:
        asyncio.run(send_one(document(listener, **kafka)))
    assert not any(unwanted in str(failure.value) for unwanted in (PASSWORD, WRONG, "\n"))


@pytest.mark.parametrize("command", [["run", "--listen", "127.0.0.1:0"], ["run", "--drain"], ["send"]], ids=" ".join)
def test_commands_end_on_a_wrong_password(document, write_config, tmp_path, command):
    config = write_config(**document("login", **login(password=WRONG), **tls()))
    inputs = [events_file(tmp_path, [0])] if command == ["send"] else []
    output = streamer(*command, config, *inputs, status=1).stderr
    (line,) = [line for line in output.splitlines() if "listening on" not in line]
    assert "refuses the username or password" in line
    assert WRONG not in output


def test_a_user_without_acls_is_told_of_all_that_it_lacks(document, write_config, name):
    config = write_config(**document("login", **login(username="guest"), **tls()))
    (line,) = streamer("run", config, "--drain", status=1).stderr.splitlines()
    assert f"denies Read on the topic {name}, Write on the topic {name}.alerts, " in line
    assert f"Read on the group {name}; `streamer topics`" in line


def test_a_user_who_may_not_create_topics_is_told_so(secure, document, name):
    secure.administer(
        f"kafka-acls.sh --bootstrap-server {secure.address} --add --allow-principal User:shop "
        f"--operation Write --topic {name}"
    )
    with pytest.raises(StreamerError, match=f"will not create the topic {name} .*`streamer topics`"):
        asyncio.run(send_one(document("login", **login(username="shop"), **tls())))


def test_a_drain_gives_up_on_a_broker_that_is_not_there(document, write_config):
    config = write_config(**document("tls", bootstrap=f"127.0.0.1:{free_port()}"))
    assert "cannot reach Kafka" in streamer("run", config, "--drain", status=1).stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (f"sasl: {{mechanism: PLAIN, username: u, password:{WRONG}}}", "needs a space before it"),
        (f"sasl: {{mechanism: PLAIN, username: u, password: a,{WRONG}}}", "may need quotes"),
        (f"sasl: {{mechanism: PLAIN, username: u, password: [{WRONG}]}}", "put it in quotes"),
        (f"sasl: {{mechanism: PLAIN, username: u, password: *{WRONG}}}", "not valid YAML"),
        (f"sasl: {{mechanism: PLAIN, username: u, pasword: {WRONG}}}", "did you mean password"),
        (f"sasl: u:{WRONG}", "expected keys and values"),
        (f"schema_registry: https://u:{WRONG}@registry", "use the keys username and password"),
        (f"schema_registry: {{url: 'http://r', password: {WRONG}}}", "go together"),
        ("security_protocol: SASL_SSL", "needs sasl"),
        ("security_protocol: PLAINTEXT, tls: {}", "has no use for tls"),
        ("tls: {key_file: key.pem}", "needs its certificate"),
    ],
)
def test_a_mistake_in_the_config_is_named_without_the_secret(keys, cause):
    text = f"kafka: {{bootstrap: 'b:1', {keys}}}\nsources: {{s: {{}}}}\nmetrics: {{m: {{model: rate}}}}"
    with pytest.raises(UsageError, match=cause) as failure:
        parse_config(text, {})
    assert WRONG not in str(failure.value)
