"""What the user asks for: YAML text in, a validated `Config` out."""

from streamer.config.parsing import parse_config, validate_config
from streamer.config.schema import Alert, Config, Kafka, Metric, Source

__all__ = ["Alert", "Config", "Kafka", "Metric", "Source", "parse_config", "validate_config"]
