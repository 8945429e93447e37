"""A piece of a file, as JSON events."""

from dataclasses import dataclass, field

from streamer.engine.fold.events import Events
from streamer.engine.log import Rejection

CHUNK_BYTES = 8 << 20
MAX_LINE_BYTES = 16 << 20


@dataclass(frozen=True)
class Chunk:
    events: Events
    unusable: list[Rejection] = field(default_factory=list)
    """Rows that cannot be made into an event at all."""
