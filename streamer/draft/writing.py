"""Writes keys, with their comments, as YAML."""

import io
import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from ruamel.yaml import YAML

_WIDTH = 100


class Key(NamedTuple):
    name: str
    value: "str | list[str] | dict[str, str] | Block"
    comment: str = ""


class Block(list[Key]):
    """Keys on lines of their own. Those without a value are left out, but `{}` is one."""

    def __init__(self, *keys: Key | None) -> None:
        super().__init__(key for key in keys if key and (key.value or key.value == {}))


def comment_lines(text: str, indent: str = "") -> list[str]:
    return [f"{indent}# {line}" for line in textwrap.wrap(text, _WIDTH - len(indent), break_long_words=False)]


def yaml_lines(block: Block, indent: str = "") -> Iterator[str]:
    for key in block:
        if not indent:
            yield ""
        yield from comment_lines(key.comment, indent)
        if isinstance(key.value, Block):
            yield f"{indent}{_inline(key.name)}:"
            yield from yaml_lines(key.value, indent + "  ")
        else:
            yield f"{indent}{_inline(key.name)}: {_inline(key.value)}"


def _inline(value: object) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = True, 10_000
    yaml.dump(value, text)
    # A field's name must not read the environment.
    return re.sub(r"\$(?=\{\w+\})", "$$", text.getvalue().removesuffix("\n...\n").strip())
