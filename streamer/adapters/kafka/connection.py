"""What aiokafka's clients need in order to connect, and the errors of not connecting."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from aiokafka import errors as kafka_errors

from streamer.adapters.tls import client_context
from streamer.config import Kafka

CONNECTION_ERRORS = (kafka_errors.KafkaError, OSError, TimeoutError)


class Explained(kafka_errors.KafkaError):  # type: ignore[misc]
    """Its argument is a whole line for the user."""


class Refused(Explained):
    """A wrong password, certificate, protocol or ACL: somebody must change something."""


def connection_options(kafka: Kafka) -> dict[str, Any]:
    return {"bootstrap_servers": kafka.bootstrap, "request_timeout_ms": 15_000, **identity(kafka)}


def identity(kafka: Kafka) -> dict[str, Any]:
    options: dict[str, Any] = {"client_id": "bayes-streamer", "security_protocol": kafka.protocol}
    if kafka.protocol.endswith("SSL"):
        options["ssl_context"] = client_context(kafka.tls, "kafka.tls")
    if kafka.sasl:
        options["sasl_mechanism"] = kafka.sasl.mechanism
        options["sasl_plain_username"] = kafka.sasl.username
        options["sasl_plain_password"] = kafka.sasl.password.get_secret_value()
    return options


async def close_within_deadline(close: Callable[[], Awaitable[object]]) -> None:
    """aiokafka's clients can hang while they stop, when a broker is gone."""
    with suppress(*CONNECTION_ERRORS):
        async with asyncio.timeout(3):
            await close()


def pass_over_abandoned_requests(*other_errors: type[Exception]) -> None:
    """aiokafka lets a request run on after its caller has given up, and nobody then collects its failure."""

    def handle(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        if not isinstance(context.get("exception"), (*CONNECTION_ERRORS, *other_errors)):
            loop.default_exception_handler(context)

    asyncio.get_running_loop().set_exception_handler(handle)


_DENIED = {
    kafka_errors.TopicAuthorizationFailedError: "the topic {}",
    kafka_errors.GroupAuthorizationFailedError: "the consumer group",
    kafka_errors.ClusterAuthorizationFailedError: "idempotent writes",
}


def is_lasting(error: Exception) -> bool:
    """Whether trying again is of no use."""
    return isinstance(error, (Refused, *_DENIED))


def describe_trouble(kafka: Kafka, error: Exception) -> str:
    if isinstance(error, Explained):
        return str(error.args[0])
    if type(error) in _DENIED:
        return denial(kafka, "access to " + _DENIED[type(error)].format(*error.args, ""))
    if isinstance(error, kafka_errors.KafkaConnectionError | kafka_errors.NodeNotReadyError | OSError):
        return f"cannot reach {where(kafka)}"
    return f"{where(kafka)}: {error}"


def denial(kafka: Kafka, what: str) -> str:
    return f"{where(kafka)} denies {what}; `streamer topics` prints the ACLs to grant"


def where(kafka: Kafka) -> str:
    return f"Kafka at {','.join(kafka.bootstrap)}"
