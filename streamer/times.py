"""Times and durations are whole microseconds; times count from 1970 in UTC."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

MILLISECOND = 1_000
SECOND = 1_000 * MILLISECOND
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
YEAR = 365 * DAY

_UNITS = {"y": YEAR, "w": 7 * DAY, "d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "ms": MILLISECOND}
_TERM = r"(\d+(?:\.\d+)?) ?(ms|[ywdhms]) ?"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def parse_duration(text: str) -> int:
    """
    >>> parse_duration("1m30s")
    90000000
    """
    if text == "0":
        return 0
    if not re.fullmatch(f"(?:{_TERM})+", text):
        raise ValueError(f"{text!r} is not a duration such as 500ms, 30s, 5m, 1h30m or 7d")
    duration = int(sum(Decimal(amount) * _UNITS[unit] for amount, unit in re.findall(_TERM, text)))
    if duration > 1000 * YEAR:
        raise ValueError(f"{text!r} is longer than the limit of 1000y")
    return duration


def format_duration(duration: int) -> str:
    """
    >>> format_duration(90 * SECOND)
    '1m30s'
    """
    text = ""
    for unit in ("d", "h", "m", "s", "ms"):
        amount, duration = divmod(duration, _UNITS[unit])
        text += f"{amount}{unit}" if amount else ""
    return text or "0s"


def whole_steps(duration: int, step_length: int) -> int:
    """Rounded up.

    >>> whole_steps(61 * SECOND, MINUTE), whole_steps(MINUTE, MINUTE)
    (2, 1)
    """
    return -(-duration // step_length)


def parse_time(text: str) -> int:
    return (datetime.fromisoformat(text) - _EPOCH) // timedelta(microseconds=1)


def format_time(time: int) -> str:
    """RFC 3339.

    >>> format_time(-1_500_000)
    '1969-12-31T23:59:58.500Z'
    """
    digits = "seconds" if time % SECOND == 0 else "milliseconds"
    return (_EPOCH + timedelta(microseconds=time)).isoformat(timespec=digits).replace("+00:00", "Z")
