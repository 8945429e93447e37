"""How to reach a cluster, and its schema registry."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, SecretStr, field_validator, model_validator

from streamer.config import values
from streamer.config.section import Section


def _in_quotes(value: object) -> object:
    if not isinstance(value, str):
        raise ValueError("put it in quotes, since YAML does not read it as text")
    if not value:
        raise ValueError("is empty")
    return value


def _upper_case(value: object) -> object:
    return value.upper() if isinstance(value, str) else value


def _split_at_commas(value: object) -> object:
    entries = values.as_list(value)
    if isinstance(entries, list) and all(isinstance(entry, str) for entry in entries):
        return [part.strip() for entry in entries for part in entry.split(",")]
    return entries


_Secret = Annotated[SecretStr, BeforeValidator(_in_quotes)]
_AnyCase = BeforeValidator(_upper_case)


class _WithSecret(Section):
    @model_validator(mode="before")
    @classmethod
    def _quote_no_strange_key(cls, block: object) -> object:
        """In `{password: a,b}` and `{password:b}`, YAML makes a key of the secret."""
        for key in block if isinstance(block, dict) else ():
            if ":" in str(key) or not get_close_matches(str(key).lower(), cls.model_fields, 1, 0.7):
                raise ValueError(
                    f"has a key other than {', '.join(cls.model_fields)}; a password needs a space before it, "
                    "and may need quotes"
                )
        return block


class Tls(_WithSecret):
    ca_file: Path | None = None
    """The authorities to trust, in PEM form, in place of the system's"""
    cert_file: Path | None = None
    """The client's certificate in PEM form, for mutual TLS"""
    key_file: Path | None = None
    """Its key in PEM form, unless that is in `cert_file`"""
    key_password: _Secret | None = None
    """For an encrypted key"""
    check_hostname: bool = True
    """`false` takes any trusted certificate, whichever host it names"""

    @model_validator(mode="after")
    def _key_has_certificate(self) -> Self:
        if (self.key_file or self.key_password) and not self.cert_file:
            raise ValueError("a key needs its certificate, in cert_file")
        return self


class Sasl(_WithSecret):
    mechanism: Annotated[Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], _AnyCase]
    """`PLAIN`, `SCRAM-SHA-256` or `SCRAM-SHA-512`"""
    username: values.Text
    """The user, or an API key"""
    password: _Secret
    """Best read from the environment, as `${NAME}`"""


class SchemaRegistry(_WithSecret):
    url: Annotated[values.Urls, BeforeValidator(_split_at_commas), Field(min_length=1)]
    """One or more URLs of the same registry"""
    username: values.Text | None = None
    """For HTTP basic authentication"""
    password: _Secret | None = None
    """Best read from the environment, as `${NAME}`"""
    tls: Tls | None = None
    """Certificates for the registry, which does not use those of the brokers"""

    @classmethod
    def from_shorthand(cls, text: str) -> object:
        return {"url": text}

    @field_validator("url")
    @classmethod
    def _has_no_secret(cls, urls: list[str]) -> list[str]:
        """So that a URL can be printed."""
        if any("@" in url or "?" in url for url in urls):
            raise ValueError("may have no user and no query; use the keys username and password")
        return [url.rstrip("/") for url in urls]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("username and password go together")
        if ":" in (self.username or ""):
            raise ValueError("a username cannot hold a colon; what follows it is the password")
        if self.tls and not all(url.startswith("https:") for url in self.url):
            raise ValueError("tls needs a url that begins with https://")
        return self


class Kafka(Section):
    bootstrap: Annotated[list[str], BeforeValidator(_split_at_commas), Field(min_length=1)]
    """One or more `HOST:PORT`"""
    security_protocol: Annotated[Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], _AnyCase] | None = None
    """By default `SASL_SSL` with `sasl`, `SSL` with only `tls`, and otherwise `PLAINTEXT`"""
    sasl: Sasl | None = None
    """The login"""
    tls: Tls | None = None
    """Certificates for the brokers"""
    create_topics: bool = True
    """With `false`, a missing topic is an error; `streamer topics` prints what to create"""
    schema_registry: SchemaRegistry | None = None
    """For Avro and JSON in Schema Registry's framing: a URL, or keys"""

    @property
    def protocol(self) -> str:
        """A password never travels unencrypted unless the config says so."""
        return self.security_protocol or ("SASL_SSL" if self.sasl else "SSL" if self.tls else "PLAINTEXT")

    @field_validator("bootstrap")
    @classmethod
    def _check_addresses(cls, addresses: list[str]) -> list[str]:
        if not all(values.parse_address(address).port for address in addresses):
            raise ValueError("a broker's port cannot be 0")
        return addresses

    @field_validator("sasl", "tls", "schema_registry", mode="before")
    @classmethod
    def _keep_empty_block(cls, block: object) -> object:
        """`tls:` on its own asks for TLS."""
        return {} if block is None else block

    @model_validator(mode="after")
    def _fits_protocol(self) -> Self:
        if self.protocol.startswith("SASL") != bool(self.sasl):
            raise ValueError(f"security_protocol {self.protocol} {'has no use for' if self.sasl else 'needs'} sasl")
        if self.tls and not self.protocol.endswith("SSL"):
            raise ValueError(f"security_protocol {self.protocol} has no use for tls")
        return self
