"""`streamer init`."""

import logging
import sys
from argparse import Namespace
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from streamer.adapters.files.reading import read_file
from streamer.adapters.files.tables import Wanted
from streamer.cli.inputs import existing
from streamer.draft import draft_config
from streamer.engine.events import Events
from streamer.errors import StreamerError

log = logging.getLogger(__name__)

_SAMPLE_EVENTS = 50_000
_SAMPLE_BYTES = 16 << 20


def main(arguments: Namespace) -> None:
    sample = list(_sample(existing(arguments.file)))
    try:
        draft = draft_config(sample)
    except StreamerError as error:
        raise StreamerError(f"{arguments.file}: {error}") from None
    for warning in draft.warnings:
        log.warning("%s", warning)
    # A config is UTF-8, whatever the terminal is.
    sys.stdout.buffer.write(f"{draft.text}\n".encode())


def _sample(name: str) -> Iterator[Events]:
    events_left, bytes_left = _SAMPLE_EVENTS, _SAMPLE_BYTES
    for chunk in read_file(name, Wanted([], keep_other_columns=True), lambda _: None):
        sizes = np.asarray(pc.binary_length(chunk.events.values[:events_left]))
        taken = int(np.count_nonzero(np.cumsum(sizes) <= bytes_left))
        yield chunk.events[:taken]
        if taken < len(chunk.events):
            return
        events_left, bytes_left = events_left - taken, bytes_left - int(sizes.sum())
