"""Reads a config from disk."""

import json
import os
from pathlib import Path

from streamer.config import Config, parse_config
from streamer.errors import UsageError

MAX_BYTES = 1 << 20


def load_config(path: str | os.PathLike[str]) -> Config:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise UsageError(f"{path}: larger than {MAX_BYTES >> 20} MiB; is it the config?")
        # YAML allows the same encodings as JSON.
        text = data.decode(json.detect_encoding(data))
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: not UTF-8 text; save it as UTF-8") from None
    return parse_config(text, os.environ, str(path))
