"""What fields' names suggest, and how a config spells them."""

import re
from collections.abc import Container
from contextlib import suppress
from functools import cache

from streamer.config.expressions import Field, Kind, compile_expression


def vocabulary(text: str) -> tuple[str, ...]:
    return tuple(text.split())


_PERSONAL = vocabulary(
    """username userid uid login email mail phone mobile tel fax address addr street zip zipcode postcode postal ip
    ipaddress forwarded mac lat lon lng latitude longitude firstname lastname surname fullname nickname birth birthday
    birthdate birthdt dob age gender sex race religion diagnosis salary ssn passport iban card cvv pin otp password
    passwd pwd pass secret key apikey auth authorization credential credentials cookie signature traits"""
)
_PEOPLE = vocabulary(
    "user customer client member patient employee person owner author actor account remote session token"
)
"""With another word, these may name an amount that is nobody's in particular, such as `session_length`."""
_IDENTIFYING = vocabulary("id ids oid uuid guid hash pid port offset partition seq sequence index number no lsn pos")
_PRIVATE_TEXT = re.compile(r"\w@\w|\d+\.\d+\.\d+\.\d+|\d{7}|\d{3}-\d{2,3}-\d{4}|[\da-f]{16}|[\w+/=]{48}|eyJ|://", re.I)
_PLAIN_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)


@cache
def words(name: str) -> tuple[str, ...]:
    """
    >>> words("@HTTPStatus_code"), words("userID")
    (('http', 'status', 'code'), ('user', 'id'))
    """
    return tuple(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name))


def rank(field: Field, hints: tuple[str, ...]) -> int | None:
    """The place of the first of the hints that is a word of the field's own name."""
    return next((place for place, hint in enumerate(hints) if hint in words(field.path[-1])), None)


def suggests(field: Field, hints: tuple[str, ...]) -> bool:
    return rank(field, hints) is not None


def is_private(field: Field) -> bool:
    return any(word in _PERSONAL + _PEOPLE for part in field.path for word in words(part))


def is_private_amount(field: Field) -> bool:
    is_a_person = "".join(words(field.path[-1])) in _PEOPLE
    return is_a_person or any(word in _PERSONAL for part in field.path for word in words(part))


def is_identifier(field: Field) -> bool:
    return any(word in _IDENTIFYING for word in words(field.path[-1])[-1:])


def looks_private(text: str) -> bool:
    """An address, a long number or a token."""
    return bool(_PRIVATE_TEXT.search(text))


def as_field(field: Field) -> str:
    """For a key that takes a field.

    >>> as_field(Field(("@meta", "k8s.app", "0")))
    '@meta."k8s.app".0'
    """
    return ".".join(Field((part,)).sql if re.search(r'[."\[\]]', part) else part for part in field.path)


@cache
def as_expression(field: Field) -> str:
    """
    >>> as_expression(Field(("a", "b"))), as_expression(Field(("select",))), as_expression(Field(("a", "b c")))
    ('a.b', '"select"', 'a."b c"')
    """
    bare = ".".join(part if _PLAIN_NAME.fullmatch(part) else Field((part,)).sql for part in field.path)
    with suppress(ValueError):
        # Some keywords pass for a field only while they stand alone.
        if all(
            compile_expression(text, Kind.NUMBER).reads == ((field, Kind.NUMBER),) for text in (bare, f"{bare} < 1")
        ):
            return bare
    return field.sql


def as_name(field: Field, taken: Container[str]) -> str:
    """For a metric or a label: one that Prometheus takes as it is."""
    own = "_".join(word for part in field.path[-2 if field.path[-1].isdecimal() else -1 :] for word in words(part))[:60]
    name = own if own[:1].isalpha() else f"field_{own}".rstrip("_")
    return next(each for each in (name, *(f"{name}_{number}" for number in range(2, 1000))) if each not in taken)
