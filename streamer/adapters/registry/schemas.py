"""Keeps a decoder for each schema that records have named, and fetches new ones in the background."""

import asyncio
import logging
from collections.abc import Iterable

from streamer.adapters.clock import monotonic
from streamer.adapters.registry.client import Client, Reference, RegistryError, Schema
from streamer.config.kafka import SchemaRegistry
from streamer.engine.envelopes.framing import Decoder, refusing, schema_id
from streamer.times import MINUTE, SECOND

log = logging.getLogger(__name__)

MAX_REFERENCES = 200
_UNKNOWN_FOR = MINUTE
"""An id that the registry does not know may be given out later."""
_RETRY_AFTER = SECOND
_PATIENCE = 10 * SECOND


class SchemasWanted(Exception):
    """The records cannot be read yet. Look their schemas up, and try again."""

    def __init__(self, registry: "Registry", ids: list[int]) -> None:
        self._registry, self._ids = registry, ids

    async def look_up(self) -> None:
        await self._registry.look_up(self._ids)


class Registry:
    """Unless it `is_patient`, a registry that stays down becomes a RegistryError."""

    def __init__(self, settings: SchemaRegistry, *, is_patient: bool) -> None:
        self._client, self._is_patient = Client(settings), is_patient
        self._decoders: dict[int, Decoder] = {}
        self._unknown: dict[int, tuple[Decoder, int]] = {}
        """Each with the time until which it is believed."""
        self._fetching: asyncio.Task[None] | None = None
        self._failing_since: int | None = None
        self.trouble: str | None = None

    async def close(self) -> None:
        if self._fetching:
            self._fetching.cancel()
            await asyncio.gather(self._fetching, return_exceptions=True)
        await self._client.close()

    def decoders(self, frames: Iterable[bytes]) -> dict[bytes, Decoder]:
        """Does no I/O, and may be called from another thread. Raises SchemasWanted."""
        found, wanted = {}, []
        for frame in frames:
            if (number := schema_id(frame)) is None:
                found[frame] = refusing("begins with a zero byte, but no schema id follows")
            elif decoder := self._decoder(number):
                found[frame] = decoder
            else:
                wanted.append(number)
        if wanted:
            raise SchemasWanted(self, wanted)
        return found

    async def look_up(self, ids: list[int]) -> None:
        """Waits only briefly, so that a registry that hangs does not hold up the other sources."""
        if self._fetching and self._fetching.done():
            self._fetching.result()
            self._fetching = None
        if self._fetching is None:
            self._fetching = asyncio.create_task(self._fetch(ids))
            await asyncio.wait([self._fetching], timeout=0 if self.trouble else 1)

    def _decoder(self, number: int) -> Decoder | None:
        refusal, until = self._unknown.get(number, (None, 0))
        return self._decoders.get(number) or (refusal if monotonic() < until else None)

    async def _fetch(self, ids: list[int]) -> None:
        unknown = {}
        try:
            for number in ids:
                try:
                    self._decoders[number] = await self._decoder_from_registry(number)
                except _AbsentError as absence:
                    unknown[number] = refusing(str(absence))
        except RegistryError as error:
            await self._hold_up(error)
            return
        now = monotonic()
        still_unknown = {number: each for number, each in self._unknown.items() if each[1] > now}
        self._unknown = still_unknown | {number: (refusal, now + _UNKNOWN_FOR) for number, refusal in unknown.items()}
        if self.trouble:
            log.info("the schema registry answers again")
        self.trouble = self._failing_since = None

    async def _hold_up(self, error: RegistryError) -> None:
        self._failing_since = self._failing_since or monotonic()
        if not self._is_patient and monotonic() - self._failing_since >= _PATIENCE:
            raise error
        if self._is_patient and str(error) != self.trouble:
            log.error("%s; the records that need it wait", error)
        self.trouble = str(error)
        await asyncio.sleep(_RETRY_AFTER / SECOND)

    async def _decoder_from_registry(self, number: int) -> Decoder:
        schema = await self._client.by_id(number)
        if schema is None:
            raise _AbsentError(f"the schema registry has no schema with the id {number}")
        if schema.kind == "JSON":
            return bytes
        if schema.kind not in (None, "AVRO"):
            return refusing(f"schema {number} is {str(schema.kind)[:20].title()}; only Avro and JSON can be read")
        # Only a topic with Avro pays for loading fastavro.
        from streamer.engine.envelopes.avro import avro_decoder

        return avro_decoder(number, schema.text, await self._references(number, schema, set()))

    async def _references(self, number: int, schema: Schema, seen: set[Reference]) -> list[str]:
        """Each once, and after those that it refers to."""
        texts = []
        for reference in schema.references or ():
            if reference in seen:
                continue
            seen.add(reference)
            if len(seen) > MAX_REFERENCES:
                raise _AbsentError(f"schema {number} refers to more than {MAX_REFERENCES} others")
            if (referred := await self._client.by_reference(reference)) is None:
                name = f"version {reference.version} of {reference.subject[:100]!r}"
                raise _AbsentError(f"schema {number} refers to {name}, which the schema registry does not have")
            texts += [*await self._references(number, referred, seen), referred.text]
        return texts


class _AbsentError(Exception):
    """The registry has answered, but not with all that a schema needs."""
