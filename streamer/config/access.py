"""Where the service listens, and who may use it."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from streamer.config import values
from streamer.config.section import Section


def _token(secret: SecretStr) -> SecretStr:
    # A token that is read from a file often ends in a newline.
    text = secret.get_secret_value().strip()
    if not re.fullmatch(r"[!-~]{16,1024}", text):
        raise ValueError("must be 16 to 1,024 ASCII characters with no spaces; `openssl rand -hex 16` makes one")
    return SecretStr(text)


def _public_url(text: str) -> str:
    """The message leaves the URL out, since it may hold a password."""
    if not re.fullmatch(r"https?://(\[[\da-fA-F:.]+\]|[\w.-]+)(:\d{1,5})?(/[\w.~%/-]*)?", text, re.ASCII):
        raise ValueError("expected a URL such as https://monitor.example.org, with no user, query or fragment")
    return text.rstrip("/")


def _host_pattern(text: str) -> str:
    if not re.fullmatch(r"[\w.*-]+", text, re.ASCII):
        raise ValueError(f"{text!r} is not a host name, such as monitor.example.org or *.example.org")
    return text.lower()


Token = Annotated[SecretStr, AfterValidator(_token)]


class Access(Section):
    listen: values.Listen = values.Address("127.0.0.1", 9464)
    """Where to serve HTTP. Port 0 picks a free one"""
    public_url: Annotated[str, AfterValidator(_public_url)] | None = None
    """Where people reach the page, for the links in alerts. By default, the `listen` address"""
    allowed_hosts: Annotated[list[Annotated[str, AfterValidator(_host_pattern)]], BeforeValidator(values.as_list)] = []
    """Further host names under which the service answers without a token, such as `*.example.org`"""
    write_token: Token | None = None
    """What senders of events must give. Off loopback, the embedded service takes in no events without one"""
    read_token: Token | None = None
    """What readers of the page, the API and `/metrics` must give"""
    max_series: int = Field(default=100_000, ge=0)
    """The most Prometheus series that one worker shows for streams and experiments"""
