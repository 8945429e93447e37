"""Reads a config from disk."""

import os
from pathlib import Path

from streamer.config import Config, parse_config
from streamer.errors import UsageError

MAX_BYTES = 1 << 20


def load_config(path: str | os.PathLike[str]) -> Config:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    if len(text) > MAX_BYTES:
        raise UsageError(f"{path}: larger than {MAX_BYTES >> 20} MiB; is it the config?")
    return parse_config(text, os.environ, str(path))
