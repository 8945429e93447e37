"""Asks the cluster what the service may do, so that a missing ACL shows at the start and not at the first alert."""

from collections.abc import Mapping, Sequence
from typing import Any

from aiokafka import AIOKafkaClient
from aiokafka import errors as kafka_errors
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.group import HeartbeatRequest
from aiokafka.protocol.types import Array, Boolean, Int16, Int32, Schema, String

from streamer.adapters.kafka.connection import Refused, close_within_deadline, connection_options, denial
from streamer.config import Kafka

_BITS = {"Read": 1 << 3, "Write": 1 << 4, "Delete": 1 << 6, "Describe": 1 << 8}
_TEXT = String("utf-8")


class _MetadataResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 8
    _PARTITION = Schema(
        ("error_code", Int16),
        *((name, Int32) for name in ("partition", "leader", "leader_epoch")),
        *((name, Array(Int32)) for name in ("replicas", "isr", "offline_replicas")),
    )
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", Array(("node_id", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT))),
        ("cluster_id", _TEXT),
        ("controller_id", Int32),
        (
            "topics",
            Array(
                ("error_code", Int16),
                ("topic", _TEXT),
                ("is_internal", Boolean),
                ("partitions", Array(_PARTITION)),
                ("operations", Int32),
            ),
        ),
        ("cluster_operations", Int32),
    )


class _Metadata(RequestStruct):  # type: ignore[misc]
    """The first version that tells a client its rights, which aiokafka does not have."""

    API_KEY, API_VERSION, RESPONSE_TYPE = 3, 8, _MetadataResponse
    SCHEMA = Schema(
        ("topics", Array(_TEXT)),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_operations", Boolean),
        ("include_topic_operations", Boolean),
    )


class _RightsRequest(Request[_Metadata]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topics: Sequence[str]) -> None:
        self._topics = topics

    def build(self, struct: Any) -> Any:
        return struct(self._topics, False, False, True)


async def check_rights(kafka: Kafka, needs: Mapping[str, Sequence[str]], group: str | None = None) -> None:
    """`needs` has the operations on each topic. Raises Refused, naming all that is lacking."""
    client = AIOKafkaClient(**connection_options(kafka))
    try:
        await client.bootstrap()
        broker = await _any_ready(client)
        lacking = _lacking(await client.send(broker, _RightsRequest(list(needs))), needs)
        # Any broker checks the right first, and a heartbeat from nobody changes nothing.
        heartbeat = group and await client.send(broker, HeartbeatRequest(group, -1, ""))
        if heartbeat and heartbeat.error_code == kafka_errors.GroupAuthorizationFailedError.errno:
            lacking.append(f"Read on the group {group}")
    except NotImplementedError:
        # Before Kafka 2.3, a denial shows only when the operation is tried.
        return
    finally:
        await close_within_deadline(client.close)
    if lacking:
        raise Refused(denial(kafka, ", ".join(lacking)))


async def _any_ready(client: Any) -> int:
    for broker in client.cluster.brokers():
        if await client.ready(broker.nodeId):
            return int(broker.nodeId)
    raise kafka_errors.KafkaConnectionError("no broker answers")


def _lacking(response: Any, needs: Mapping[str, Sequence[str]]) -> list[str]:
    lacking = []
    for code, topic, *_, granted in sorted(response.topics, key=lambda each: each[1]):
        is_hidden = code == kafka_errors.TopicAuthorizationFailedError.errno
        # Whoever sees a topic may describe it, so without that bit the broker is not telling.
        if is_hidden or (not code and granted & _BITS["Describe"]):
            operations = [each for each in needs[topic] if is_hidden or not granted & _BITS[each]]
            lacking += [f"{' and '.join(operations)} on the topic {topic}"] if operations else []
    return lacking
