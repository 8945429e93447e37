"""What the user asks for: YAML text in, a validated `Config` out."""

from streamer.config.parsing import parse_config, validate_config
from streamer.config.schema import Config, Kafka, Metric, Source, ThresholdAlert

__all__ = ["Config", "Kafka", "Metric", "Source", "ThresholdAlert", "parse_config", "validate_config"]
