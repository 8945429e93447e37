"""What the HTTP side sees of a running service, on Kafka or embedded."""

from dataclasses import dataclass

from streamer.adapters.feed import Feed
from streamer.adapters.worker import Worker
from streamer.config import Config


@dataclass
class Status:
    config: Config
    feeds: dict[str, Feed]
    worker: Worker | None = None
    trouble: str | None = "starting"
    """Why the service is not ready."""

    @classmethod
    def starting(cls, config: Config) -> "Status":
        return cls(config, {source: Feed(config, source) for source in config.used_sources})
