"""Turns YAML text into a `Config`, or into one error that lists every problem with its place."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from streamer.config.consistency import Place, Problem, inconsistencies
from streamer.config.schema import Config
from streamer.config.section import Section
from streamer.errors import UsageError

MAX_VALUES = 100_000
MAX_DEPTH = 32

_PLAIN_WORDS = {
    "missing": "is required",
    "model_type": "expected keys and values",
    "dict_type": "expected keys and values",
    "too_short": "needs at least one entry",
}
_STRAYS = {
    "\t": "indent with spaces, not tabs",
    "\u00a0": "there is a no-break space here or just above, as web pages have; type a space in its place",
    "```": "take out the lines with ```",
}


def parse_config(text: str, environment: Mapping[str, str], origin: str = "config") -> Config:
    try:
        document = YAML().load(text)
    except MarkedYAMLError as error:
        # What follows these words is the config's own text, and may be a password.
        cause = re.split(r"(?<=alias) |(?<=tag) |(?<=anchor) | with value ", str(error.problem))[0]
        line = error.problem_mark.line + 1
        nearby = "".join(text.splitlines()[max(line - 2, 0) : line])
        hints = "".join(f"; {hint}" for mark, hint in _STRAYS.items() if mark in nearby)
        raise UsageError(f"{origin}:{line}: not valid YAML: {cause}{hints}") from None
    except (YAMLError, ValueError) as error:
        raise UsageError(f"{origin}: not valid YAML: {str(error).splitlines()[0]}") from None
    except RecursionError:
        raise UsageError(f"{origin}: nested more than {MAX_DEPTH} levels deep") from None
    return validate_config(document, environment, origin)


def validate_config(document: object, environment: Mapping[str, str], origin: str = "config") -> Config:
    walk = _Walk(environment, origin)
    plain = walk.plain(document, ())
    config = _validate_what_can_be(plain, walk.problems)
    if config and not walk.problems:
        return config
    located = sorted((walk.line_of(place), ".".join(map(str, place)), cause) for place, cause in walk.problems)
    lines = [f"{origin}{f':{line}' if line else ''}: {place or 'config'}: {cause}" for line, place, cause in located]
    raise UsageError("\n".join(lines))


class _Walk:
    """Copies a document into plain values, filling in `${NAME}` and noting each key's line."""

    def __init__(self, environment: Mapping[str, str], origin: str) -> None:
        self._environment = environment
        self._origin = origin
        self._lines: dict[Place, int] = {}
        self._values = 0
        self.problems: list[Problem] = []

    def plain(self, node: object, place: Place) -> Any:
        self._values += 1
        if self._values > MAX_VALUES or len(place) > MAX_DEPTH:
            raise UsageError(f"{self._origin}: has more than {MAX_VALUES:,} values or {MAX_DEPTH} levels")
        positions = getattr(getattr(node, "lc", None), "data", None) or {}
        self._lines.update({(*place, key): position[0] + 1 for key, position in positions.items()})
        if isinstance(node, Mapping):
            return {key: self.plain(value, (*place, key)) for key, value in node.items()}
        if isinstance(node, list | tuple):
            return [self.plain(value, (*place, index)) for index, value in enumerate(node)]
        if isinstance(node, str):
            return re.sub(r"\$(\$?)\{(\w+)\}", lambda match: self._variable(match, place), node)
        return float(node) if isinstance(node, float) else node

    def _variable(self, match: re.Match[str], place: Place) -> str:
        escaped, name = match.groups()
        if escaped:
            return match[0][1:]
        if name not in self._environment:
            self.problems.append(Problem(place, f"the environment variable {name} is not set"))
        return self._environment.get(name, "")

    def line_of(self, place: Place) -> int:
        return next((self._lines[place[:end]] for end in range(len(place), 0, -1) if place[:end] in self._lines), 0)


def _validate_what_can_be(document: Any, problems: list[Problem]) -> Config | None:
    """Sets each faulty key aside and validates the rest, so that one mistake does not hide another."""
    while True:
        try:
            config = Config.model_validate(document)
        except ValidationError as error:
            found = [_problem(details) for details in error.errors()]
            problems += _not_explained_by(problems, found)
            if not [place for place, _ in found if _remove(document, place)]:
                return None
        else:
            problems += _not_explained_by(problems, list(inconsistencies(config)))
            return config


def _not_explained_by(known: list[Problem], found: list[Problem]) -> list[Problem]:
    def related(one: Place, other: Place) -> bool:
        return one[: len(other)] == other[: len(one)]

    return [problem for problem in found if not any(related(problem.place, place) for place, _ in known)]


def _remove(document: Any, place: Place) -> bool:
    """Removes the deepest key that exists along `place`. A missing top-level key cannot be set aside."""
    if not place or not isinstance(document, dict) or place[0] not in document:
        return False
    if not _remove(document[place[0]], place[1:]):
        del document[place[0]]
    return True


def _problem(details: ErrorDetails) -> Problem:
    place = tuple(part for part in details["loc"] if part != "[key]")
    if details["type"] == "extra_forbidden":
        similar = get_close_matches(str(place[-1]).lower(), [key for key in _known_keys() if key != place[-1]], 1, 0.7)
        return Problem(place, "unknown key" + "".join(f"; did you mean {key}?" for key in similar))
    if details["input"] is None and details["type"].endswith("_type"):
        return Problem(place, "has no value; give one, or take the key out")
    cause = details["msg"].removeprefix("Value error, ").replace("Input should be", "must be")
    return Problem(place, _PLAIN_WORDS.get(details["type"], cause))


def _known_keys(section: type[Section] = Section) -> Iterator[str]:
    yield from (field.alias or name for name, field in section.model_fields.items())
    for kind in section.__subclasses__():
        yield from _known_keys(kind)
