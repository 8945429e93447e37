"""Turns each record into the events that it holds, or into the reason why it cannot be opened."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from streamer.engine.events import Events


class UnopenableError(Exception):
    """The message is the reason for the rejected log, so it quotes nothing of the record."""


def rewrite(events: Events, open_record: Callable[[bytes, int], Sequence[bytes]], max_bytes: int = 2**62) -> Events:
    """`open_record` is given a value and its offset. It stops after the record that reaches `max_bytes`."""
    known_faults = [None] * len(events) if events.faults is None else events.faults.to_pylist()
    values: list[bytes] = []
    counts, faults, size = [], [], 0
    for value, offset, fault in zip(events.values.to_pylist(), events.offsets.tolist(), known_faults, strict=True):
        try:
            opened = [b""] if fault else open_record(value, offset)
        except UnopenableError as error:
            opened, fault = [b""], str(error)
        values += opened
        counts.append(len(opened))
        faults.append(fault)
        size += sum(map(len, opened))
        if size >= max_bytes:
            break
    rows = np.repeat(np.arange(len(counts)), counts)
    return replace(
        events,
        values=pa.array(values, pa.binary()),
        offsets=events.offsets[rows],
        arrived=None if events.arrived is None else events.arrived[rows],
        faults=pa.array(faults, pa.string()).take(rows) if any(faults) else None,
    )


def refused(events: Events, reason: str) -> Events:
    return replace(events, values=pa.repeat(b"", len(events)), faults=pa.repeat(reason, len(events)))
