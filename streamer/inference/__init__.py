"""Conjugate inference on arrays, with a slot for each stream."""

from streamer.inference.errors import ModelError
from streamer.inference.registry import MODEL_NAMES, build_model

__all__ = ["MODEL_NAMES", "ModelError", "build_model"]
