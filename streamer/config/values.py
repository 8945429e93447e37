"""The kinds of value that a config holds, and how each is read."""

import re
import unicodedata
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from streamer.alerts.schedule import Shift, parse_zone
from streamer.config.expressions import Kind, compile_expression, parse_field
from streamer.inference.hypothesis import Hypothesis
from streamer.times import MILLISECOND, parse_duration, parse_time

DURATION = r"0|(\d+(\.\d+)? ?(ms|[ywdhms]) ?)+"


class Address(NamedTuple):
    host: str
    port: int


def parse_address(value: object) -> Address:
    match = re.fullmatch(r"(\[[\da-fA-F:.]+\]|[\w.-]+):(\d{1,5})", str(value))
    if not match or int(match[2]) > 65535:
        raise ValueError("expected HOST:PORT, such as 127.0.0.1:9464")
    return Address(match[1].strip("[]"), int(match[2]))


def _duration(value: object) -> int:
    return parse_duration(str(value))


def _period(value: object) -> int:
    duration = _duration(value)
    if duration < MILLISECOND or duration % MILLISECOND:
        raise ValueError("must be a whole number of milliseconds, and at least 1ms")
    return duration


def _period_or_never(value: object) -> int | None:
    return None if str(value).lower() == "never" else _period(value)


def _name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,199}", text):
        raise ValueError(f"{text!r} is not a name: use up to 200 letters, digits, '_', '-' and '.'")
    return text


def _expression(value: object) -> str:
    if not isinstance(value, str | int | float):
        raise ValueError("expected an SQL expression, such as status >= 500")
    return unicodedata.normalize("NFC", str(value))


def _condition(text: str) -> str:
    return compile_expression(text, Kind.BOOLEAN).text


def _amount(text: str) -> str:
    return compile_expression(text, Kind.NUMBER).text


def _field(text: str) -> str:
    parse_field(text)
    return text


def _claim(text: str) -> str:
    Hypothesis.parse(text)
    return text


def _zone(text: str) -> str:
    return parse_zone(text).key


def _shift(text: str) -> str:
    Shift.parse(text)
    return text


def _url(text: str) -> str:
    """The message leaves the URL out, since it may hold a token."""
    if not re.fullmatch(
        r"https?://([\w.~%!$&'()*+,;=:-]*@)?(\[[\da-fA-F:.]+\]|[\w.-]+)(:\d{1,5})?([/?]\S*)?", text, re.ASCII
    ):
        raise ValueError("expected a URL that begins with http:// or https://, with any odd character in %-encoding")
    return text


def _label_name(text: str) -> str:
    if not re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_]*", text):
        raise ValueError(f"{text!r} is not a name that Alertmanager takes: use letters, digits and '_'")
    return text


def _text(value: object) -> object:
    if isinstance(value, float):
        raise ValueError("put it in quotes, since YAML reads 1.10 as the number 1.1")
    return str(value).lower() if isinstance(value, int) else value


def _moment(value: object) -> int:
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        raise ValueError(f"{value!r} is not a time such as 2027-01-02 or 2027-01-02T08:00:00+01:00") from None
    return parse_time(moment.replace(tzinfo=moment.tzinfo or UTC).isoformat())


def _percentage(value: object) -> object:
    if isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)? ?%", value):
        return float(value.rstrip("% ") + "e-2")
    return value


def _number_or_auto(value: object) -> float | None:
    if str(value).lower() == "auto":
        return None
    if not re.fullmatch(r"\d{1,9}(\.\d+)?", str(value)) or float(str(value)) < 1:
        raise ValueError("must be auto, or a number from 1 up: how many times the textbook's variance the data have")
    return float(str(value))


def as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _lower_case(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def text_like(pattern: str) -> str:
    """For the JSON Schema, which sees `${NAME}` before it is filled in."""
    return rf"^({pattern})$|\$\{{\w+\}}"


def one_of(words: Collection[str]) -> dict[str, object]:
    """The JSON Schema of a word in any letter case. Editors offer the first branch."""
    return {"anyOf": [{"enum": list(words)}, {"type": "string", "pattern": text_like(any_case(words))}]}


def any_case(words: Collection[str]) -> str:
    return re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", "|".join(words).lower())


def _written(*types: str, **rules: object) -> WithJsonSchema:
    """How a value looks in YAML: text, or one of these types."""
    return WithJsonSchema({"type": ["string", *types] if types else "string", **rules})


_AS_DURATION = _written("integer", pattern=text_like(DURATION), minimum=0, maximum=0)
_AS_DURATION_OR_NEVER = _written(pattern=text_like(f"{DURATION}|{any_case(['never'])}"), examples=["10m", "never"])
_AS_EXPRESSION = _written("number", "boolean")
_SHARE = text_like(r"\s*\+?[\d_.]+([eE][-+]?\d+)?\s*%?")

CaseBlind = BeforeValidator(_lower_case)
Text = Annotated[str, BeforeValidator(_text), Field(max_length=4096), _written("integer", "boolean", maxLength=4096)]
Moment = Annotated[int, BeforeValidator(_moment), _written("integer")]
Margin = Annotated[
    float, BeforeValidator(_percentage), Field(gt=0), _written("number", pattern=_SHARE, exclusiveMinimum=0)
]
Duration = Annotated[int, BeforeValidator(_duration), _AS_DURATION]
Period = Annotated[int, BeforeValidator(_period), _written(pattern=text_like(DURATION))]
PeriodOrNever = Annotated[int | None, BeforeValidator(_period_or_never), _AS_DURATION_OR_NEVER]
Dispersion = Annotated[
    float | None,
    BeforeValidator(_number_or_auto),
    _written("number", pattern=text_like(rf"[\d.]+|{any_case(['auto'])}"), minimum=1, default="auto"),
]
Name = Annotated[str, AfterValidator(_name)]
Condition = Annotated[str, BeforeValidator(_expression), AfterValidator(_condition), _AS_EXPRESSION]
Amount = Annotated[str, BeforeValidator(_expression), AfterValidator(_amount), _AS_EXPRESSION]
FieldName = Annotated[str, AfterValidator(_field)]
Claim = Annotated[str, AfterValidator(_claim)]
Zone = Annotated[str, AfterValidator(_zone)]
Probability = Annotated[
    float,
    BeforeValidator(_percentage),
    Field(gt=0, lt=1),
    _written("number", pattern=_SHARE, exclusiveMinimum=0, exclusiveMaximum=1),
]
Listen = Annotated[Address, BeforeValidator(parse_address), _written()]
Shifts = Annotated[list[Annotated[str, AfterValidator(_shift)]], BeforeValidator(as_list)]
Urls = Annotated[list[Annotated[str, AfterValidator(_url)]], BeforeValidator(as_list)]
Tags = dict[Annotated[str, AfterValidator(_label_name)], Text]
