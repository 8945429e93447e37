"""Reads JSON Lines. The lines go to the engine as they are."""

from collections.abc import Iterator
from io import BufferedIOBase
from typing import BinaryIO, cast

import numpy as np

from streamer.adapters.files.chunk import CHUNK_BYTES, Chunk
from streamer.engine.events import Events, split_lines
from streamer.engine.fold.limits import MAX_EVENT_BYTES, TOO_LARGE
from streamer.engine.log import Rejection

_BYTES_AT_ONCE = 12 << 20
"""With the room for a last line it stays under 32 MiB, above which malloc never reuses a block."""


def read_json_lines(file: BinaryIO, origin: str) -> Iterator[Chunk]:
    first_line = 1
    while text := _whole_lines(file):
        values, numbers, line_count = split_lines(text)
        unusable = []
        if len(values) and values[-1].as_buffer().size >= MAX_EVENT_BYTES and text[-1] != ord("\n"):
            unusable.append(Rejection(None, f"{origin}{first_line + numbers[-1]}", 1, TOO_LARGE))
            values, numbers = values[:-1], numbers[:-1]
            while (rest := file.readline(CHUNK_BYTES)) and not rest.endswith(b"\n"):
                pass
        yield Chunk(Events(values, numbers + first_line, origin), unusable)
        first_line += line_count


def _whole_lines(file: BinaryIO) -> memoryview:
    """The last is cut short if it is too long. Pages that are never written take no memory."""
    text = np.empty(_BYTES_AT_ONCE + MAX_EVENT_BYTES, np.uint8).data
    size = cast(BufferedIOBase, file).readinto(text[:_BYTES_AT_ONCE])
    rest = file.readline(MAX_EVENT_BYTES)
    text[size : size + len(rest)] = rest
    return text[: size + len(rest)]
