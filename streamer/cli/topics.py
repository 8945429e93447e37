"""`streamer topics`: a shell script that sets a cluster up with Kafka's own tools."""

import shlex
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator

from streamer.adapters.config_file import load_config
from streamer.adapters.kafka import topics
from streamer.adapters.kafka.cluster import TopicPlan, durability
from streamer.cli.terminal import printable
from streamer.config import Config, Kafka
from streamer.errors import UsageError

_ADMIN = '--bootstrap-server "$BOOTSTRAP" ${ADMIN_CONFIG:+--command-config "$ADMIN_CONFIG"}'


def main(arguments: Namespace) -> None:
    config = load_config(arguments.config)
    if not config.kafka:
        raise UsageError(f"{arguments.config}: has no kafka block, and an embedded service needs no topics")
    print("\n".join(_script(config, config.kafka, arguments.replicas)))


def _script(config: Config, kafka: Kafka, replicas: int) -> Iterator[str]:
    yield f"# What {config.name} needs of its cluster. Run it with sh, with Kafka's bin folder on PATH."
    yield "# ADMIN_CONFIG may name an administrator's client properties."
    yield "set -e"
    yield _default("BOOTSTRAP", ",".join(kafka.bootstrap))
    yield ""
    yield from (_creation(plan, replicas) for plan in topics.plans(config))
    yield ""
    yield "# The ACLs, which a cluster without an authorizer does not need. Each implies Describe."
    if kafka.sasl:
        yield _default("PRINCIPAL", printable(f"User:{kafka.sasl.username}"))
    else:
        yield "[ -n \"$PRINCIPAL\" ] || { echo 'No ACLs were granted; for those, set PRINCIPAL to User:NAME.'; exit; }"
    by_operations = defaultdict(list)
    for topic, operations in topics.rights(config).items():
        by_operations[operations].append(topic)
    for operations, names in by_operations.items():
        yield _grant(operations, " ".join(f"--topic {name}" for name in names))
    yield _grant(("Read",), f"--group {config.name}")


def _default(variable: str, value: str) -> str:
    return f'[ -n "${variable}" ] || {variable}={shlex.quote(value)}'


def _creation(plan: TopicPlan, replicas: int) -> str:
    settings = {**plan.settings, **durability(replicas)}
    return _command(
        "kafka-topics.sh",
        f"--create --if-not-exists --topic {plan.name} --partitions {plan.partitions} --replication-factor {replicas}",
        *(f"--config {key}={value}" for key, value in settings.items()),
    )


def _grant(operations: tuple[str, ...], resources: str) -> str:
    allowed = " ".join(f"--operation {operation}" for operation in operations)
    return _command("kafka-acls.sh", f'--add --allow-principal "$PRINCIPAL" {allowed}', resources)


def _command(tool: str, *lines: str) -> str:
    return " \\\n  ".join([f"{tool} {_ADMIN}", *lines])
