"""A piece of a file, as JSON events."""

from dataclasses import dataclass, field

from streamer.engine.events import Events
from streamer.engine.log import Rejection
from streamer.errors import StreamerError

CHUNK_BYTES = 8 << 20


class UnreadableError(StreamerError):
    """The whole file is refused. The message is the cause, without the file's name."""


@dataclass(frozen=True)
class Chunk:
    events: Events
    unusable: list[Rejection] = field(default_factory=list)
    """Rows that cannot be made into an event at all."""
