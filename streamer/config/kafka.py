"""How to reach a cluster."""

from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator

from streamer.config import values
from streamer.config.section import Section


class Kafka(Section):
    bootstrap: Annotated[list[str], BeforeValidator(values.as_list), Field(min_length=1)]
    create_topics: bool = True

    @field_validator("bootstrap")
    @classmethod
    def _split_addresses(cls, entries: list[str]) -> list[str]:
        addresses = [address.strip() for entry in entries for address in entry.split(",")]
        if not all(values.parse_address(address).port for address in addresses):
            raise ValueError("a broker's port cannot be 0")
        return addresses
