"""Words why a record or a field cannot be read, where an envelope is to blame."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from streamer.arrays import Bools
from streamer.engine.events import Events

NOT_AN_OBJECT = "not a JSON object in UTF-8"
NO_REGISTRY = "begins with a zero byte, as Schema Registry's framing does; reading that takes kafka.schema_registry"
_MOST_CAUSES = 32

_BASE64 = re.compile(r"(?:[\w+/]{4})*(?:[\w+/]{2}==|[\w+/]{3}=|[\w+/]{4})", re.ASCII)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")


def causes(events: Events, is_broken: Bools) -> Iterator[tuple[Bools, str]]:
    """Shares the broken events out among their reasons."""
    if not is_broken.any():
        return
    if events.faults is not None:
        reasons = events.faults.dictionary_encode()
        numbers = reasons.indices.fill_null(-1).to_numpy()
        for number, reason in enumerate(reasons.dictionary[:_MOST_CAUSES].to_pylist()):
            yield is_broken & (numbers == number), reason
        if len(reasons.dictionary) > _MOST_CAUSES:
            example = reasons.dictionary[_MOST_CAUSES].as_py()
            yield is_broken & (numbers >= _MOST_CAUSES), f"has one of many faults, such as: {example}"
        is_broken = is_broken & (numbers < 0)
    is_framed = np.asarray(pc.starts_with(events.values, "\0"))
    yield is_broken & is_framed, NO_REGISTRY
    is_array = np.asarray(pc.starts_with(events.values, "[{"))
    yield is_broken & is_array, f"{NOT_AN_OBJECT}, but an array; send one object to a line or a record"
    yield is_broken & ~is_framed & ~is_array, NOT_AN_OBJECT


def hint(text: str) -> str:
    """For text that stands where a number should.

    >>> [bool(hint(text)) for text in ("B88=", "AeJA", '{"scale":2,"value":"B88="}', "none", "Fast", "n/a")]
    [True, True, True, False, False, False]
    """
    if text.startswith('{"scale":') or (_BASE64.fullmatch(text) and not _WORD.fullmatch(text)):
        return (
            "; if it is a decimal in base64, set Kafka Connect's decimal.format to NUMERIC, "
            "or Debezium's decimal.handling.mode to string"
        )
    return ""
