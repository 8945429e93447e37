"""What the user asks for: YAML text in, a validated `Config` out."""

from streamer.config.experiments import Experiment
from streamer.config.kafka import Kafka
from streamer.config.metrics import Alert, Metric, Tap
from streamer.config.parsing import parse_config, validate_config
from streamer.config.schema import Config, Source

__all__ = ["Alert", "Config", "Experiment", "Kafka", "Metric", "Source", "Tap", "parse_config", "validate_config"]
