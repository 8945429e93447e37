"""What every part of a config has in common."""

import hashlib
import json

from pydantic import BaseModel, ConfigDict, model_validator


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


class Section(BaseModel):
    """The docstring under a key is its help in editors, and its row in the manual: see docs/make_keys.py."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, value: object) -> object:
        """`name:` with nothing after it is an empty section."""
        if isinstance(value, str):
            return cls.from_shorthand(value)
        return {} if value is None else value

    @classmethod
    def from_shorthand(cls, text: str) -> object:
        return text
