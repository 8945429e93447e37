"""Reads gzip, up to a limit on its expansion."""

import gzip
from typing import BinaryIO

from streamer.adapters.files.chunk import UnreadableError

MAX_EXPANSION = 250
"""Logs come to about 20, and gzip can reach 1,030."""
_ALLOWED_BYTES = 16 << 20


class Unpacked(gzip.GzipFile):
    def __init__(self, packed: BinaryIO) -> None:
        super().__init__(fileobj=packed, mode="rb")
        self._packed = packed

    def read(self, size: int | None = -1) -> bytes:
        return self._counted(super().read(size))

    def read1(self, size: int = -1) -> bytes:
        return self._counted(super().read1(size))

    def readline(self, size: int | None = -1) -> bytes:
        return self._counted(super().readline(size))

    def _counted(self, data: bytes) -> bytes:
        if self.tell() > _ALLOWED_BYTES + MAX_EXPANSION * self._packed.tell():
            raise UnreadableError(f"it unpacks to over {MAX_EXPANSION} times its size; if that is right, gunzip it")
        return data
