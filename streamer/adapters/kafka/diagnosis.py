"""Finds out why a connection failed, since aiokafka says "unable to bootstrap" whatever the cause.

A broker that is stopping also hangs up without a word, so a refusal is reported only on an answer that proves it.
"""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiokafka import errors as kafka_errors
from aiokafka.conn import create_conn
from aiokafka.protocol.admin import SaslHandShakeRequest
from aiokafka.protocol.metadata import MetadataRequest

from streamer.adapters.kafka.connection import CONNECTION_ERRORS, Explained, Refused, identity, where
from streamer.adapters.tls import handshake_trouble
from streamer.config import Kafka
from streamer.config.values import Address, parse_address

_PROBE_SECONDS = 5


async def diagnose(kafka: Kafka) -> Explained | None:
    """Tries the addresses in the config, and then those that the cluster gives for its brokers."""
    given = [parse_address(address) for address in kafka.bootstrap]
    try:
        advertised = await _brokers_known_to(given, kafka, "Kafka at {}")
        others = [address for address in advertised if address not in given]
        whose = f"{where(kafka)} sends clients on to {{}}, which"
        if others and not await _brokers_known_to(others, kafka, whose) and others == advertised:
            names = ", ".join(f"{host}:{port}" for host, port in others)
            return Explained(f"{whose.format(names)} cannot be reached; check the brokers' advertised.listeners")
    except Refused as refusal:
        return refusal
    return None


async def _brokers_known_to(addresses: list[Address], kafka: Kafka, subject: str) -> list[Address]:
    answers = await asyncio.gather(*(_probe(address, kafka) for address in addresses))
    for (host, port), answer in zip(addresses, answers, strict=True):
        if isinstance(answer, str):
            raise Refused(f"{subject.format(f'{host}:{port}')} {answer}")
    return sorted({broker for answer in answers if isinstance(answer, list) for broker in answer})


async def _probe(address: Address, kafka: Kafka) -> list[Address] | str | None:
    """The cluster's brokers, or what this one objects to."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_PROBE_SECONDS):
            try:
                async with _connection(address, identity(kafka)) as connection:
                    metadata = await connection.send(MetadataRequest([]))
                    return [Address(host, port) for _, host, port, *_ in metadata.brokers]
            except kafka_errors.SaslAuthenticationFailed:
                assert kafka.sasl
                return f"refuses the username or password in kafka.sasl, with the mechanism {kafka.sasl.mechanism}"
            except CONNECTION_ERRORS as error:
                return handshake_trouble(error, kafka.tls, "kafka.tls") or await _mismatch(address, kafka)
    return None


async def _mismatch(address: Address, kafka: Kafka) -> str | None:
    """Sends no password, since these connections may be unencrypted."""
    has_tls = kafka.protocol.endswith("SSL")
    anonymous = identity(kafka) | {"security_protocol": "SSL" if has_tls else "PLAINTEXT"}
    if (mechanisms := await _mechanisms(address, anonymous)) is not None:
        offered = " or ".join(mechanisms)
        if kafka.sasl and not mechanisms:
            return f"does not use SASL, but kafka.security_protocol is {kafka.protocol}"
        if kafka.sasl and kafka.sasl.mechanism not in mechanisms:
            return f"does not offer {kafka.sasl.mechanism}; kafka.sasl.mechanism can be {offered}"
        if mechanisms and not kafka.sasl:
            return f"wants a login; set kafka.sasl, with the mechanism {offered}"
    elif has_tls and await _mechanisms(address, {}) is not None:
        return f"does not use TLS, but kafka.security_protocol is {kafka.protocol}"
    elif not has_tls and await _speaks_tls(address):
        return f"wants TLS, but kafka.security_protocol is {kafka.protocol}"
    return None


async def _mechanisms(address: Address, options: dict[str, Any]) -> list[str] | None:
    """Empty on a listener without SASL, and None without an answer."""
    with suppress(*CONNECTION_ERRORS):
        async with _connection(address, options) as connection:
            return sorted((await connection.send(SaslHandShakeRequest(""))).enabled_mechanisms)
    return None


async def _speaks_tls(address: Address) -> bool:
    """A context that trusts nobody ends the handshake as soon as a certificate is shown."""
    try:
        await asyncio.open_connection(*address, ssl=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    except OSError as error:
        return isinstance(error, ssl.SSLCertVerificationError)
    return True


@asynccontextmanager
async def _connection(address: Address, options: dict[str, Any]) -> AsyncIterator[Any]:
    connection = await create_conn(*address, **options)
    try:
        yield connection
    finally:
        connection.close()
