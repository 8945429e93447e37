"""Reads Avro with the schema that wrote it, and writes it as JSON."""

import json
from collections.abc import Iterable
from io import BytesIO
from typing import Any

import fastavro
import msgspec

from streamer.engine.envelopes.framing import Decoder, refusing
from streamer.engine.envelopes.rewriting import UnopenableError

_to_json = msgspec.json.Encoder(decimal_format="number").encode


def avro_decoder(schema_id: int, text: str, references: Iterable[str]) -> Decoder:
    """Each of `references` comes after those that it refers to."""
    named: dict[str, Any] = {}
    try:
        for each in (*references, text):
            document = json.loads(each, object_hook=_with_plain_timestamps)
            schema = fastavro.parse_schema(document, named, _ignore_default_error=True)
    except Exception as error:  # fastavro has no one class for a malformed schema.
        return refusing(f"schema {schema_id} is not valid Avro: {type(error).__name__}: {str(error)[:100]}")

    def decode(body: bytes) -> bytes:
        stream = BytesIO(body)
        try:
            event = _to_json(fastavro.schemaless_reader(stream, schema, None))
        except Exception as error:  # Nor for a malformed body, and its messages can quote the data.
            raise UnopenableError(f"damaged Avro: {_fault(error)} (schema {schema_id})") from None
        if stream.tell() < len(body):
            raise UnopenableError(f"damaged Avro: bytes are left after the last field (schema {schema_id})")
        return event

    return decode


def _with_plain_timestamps(node: dict[str, Any]) -> dict[str, Any]:
    """As numbers they are faster, allow arithmetic, and may be the largest long, which some write for "never"."""
    if node.get("logicalType") in ("timestamp-millis", "timestamp-micros"):
        del node["logicalType"]
    return node


def _fault(error: Exception) -> str:
    match error:
        case EOFError():
            return "it ends too soon"
        case UnicodeError():
            return "a string is not UTF-8"
        case RecursionError():
            return "it is nested too deeply"
    return "a value is not one that its type can have"
