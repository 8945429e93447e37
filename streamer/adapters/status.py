"""What the HTTP side sees of a running service, on Kafka or embedded."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from streamer.adapters.feed import Feed
from streamer.adapters.worker import Worker
from streamer.config import Config
from streamer.engine.judge.judge import Judge


class UnavailableError(Exception):
    """The service cannot answer just now."""


@dataclass(frozen=True)
class Vitals:
    """How one worker is doing."""

    is_stuck: bool
    shards_held: int
    shards_restoring: int
    restore_progress: float
    """From 0 to 1, which it is whenever nothing is being restored."""
    snapshot_age_seconds: float | None
    lag_events: dict[str, int]
    """Of each source, over all workers."""
    undelivered_alerts: int


@dataclass
class Status:
    """`config` and `feeds` are replaced when another worker starts with other metrics, so keep no copy of them."""

    config: Config
    feeds: dict[str, Feed]
    worker: Worker | None = None
    trouble: str | None = "starting"
    """Why the service is not ready."""
    url: str | None = None
    """Where people reach its page."""
    lag_events: dict[str, int] = field(default_factory=dict)
    look_further: Callable[[], Awaitable[Judge]] | None = None

    @classmethod
    def starting(cls, config: Config) -> "Status":
        return cls(config, {source: Feed(config, source) for source in config.used_sources})

    async def whole(self) -> Judge:
        """A judge that holds every shard. Read it through `compute`."""
        if self.look_further:
            return await self.look_further()
        if not self.worker:
            raise UnavailableError(self.trouble or "starting")
        return self.worker.judge

    def vitals(self) -> Vitals:
        held = len(self.worker.judge.shards) if self.worker else 0
        return Vitals(False, held, 0, 1.0, None, dict.fromkeys(self.feeds, 0) | self.lag_events, 0)
