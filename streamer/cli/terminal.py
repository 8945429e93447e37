"""Keeps users' text from steering the terminal."""

import logging
from datetime import UTC, datetime


def printable(text: str) -> str:
    r"""
    >>> print(printable("é\x1b[2J\n"))
    é\x1b[2J\n
    """
    return text if text.isprintable() else "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


class PlainFormatter(logging.Formatter):
    def __init__(self, *, with_times: bool) -> None:
        super().__init__()
        self._with_times = with_times

    def formatMessage(self, record: logging.LogRecord) -> str:
        time = f"{datetime.fromtimestamp(record.created, UTC):%Y-%m-%dT%H:%M:%SZ} " if self._with_times else ""
        level = "" if record.levelno == logging.INFO else f"{record.levelname.lower()}: "
        return time + level + printable(record.message)
