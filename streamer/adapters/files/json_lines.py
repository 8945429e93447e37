"""Reads JSON Lines. The lines go to the engine as they are."""

from collections.abc import Iterator
from typing import BinaryIO

from streamer.adapters.files.chunk import CHUNK_BYTES, Chunk
from streamer.engine.fold.events import Events, split_lines
from streamer.engine.fold.limits import MAX_EVENT_BYTES, TOO_LARGE
from streamer.engine.log import Rejection


def read_json_lines(file: BinaryIO, origin: str) -> Iterator[Chunk]:
    first_line = 1
    while text := file.read(CHUNK_BYTES):
        text += file.readline(MAX_EVENT_BYTES)
        last_line_start = text.rfind(b"\n") + 1
        unusable = []
        if len(text) - last_line_start >= MAX_EVENT_BYTES:
            text = text[:last_line_start] + b"\n"
            position = origin + str(first_line + text.count(b"\n") - 1)
            unusable.append(Rejection(None, position, 1, TOO_LARGE))
            while (rest := file.readline(CHUNK_BYTES)) and not rest.endswith(b"\n"):
                pass
        lines, numbers = split_lines(text)
        yield Chunk(Events(lines, numbers + first_line, origin), unusable)
        first_line += text.count(b"\n")
