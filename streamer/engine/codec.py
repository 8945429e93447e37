"""The stored format of log entries and snapshots: a version byte, a CRC-32, then MessagePack in zstd."""

import struct
import zlib
from functools import cache
from typing import Any, TypeAlias, cast

import cramjam
import msgspec
import numpy as np
from numpy.typing import NDArray

from streamer.errors import StateError

FORMAT = 1
_HEADER = struct.Struct(">BI")

Packed: TypeAlias = tuple[str, str, int, tuple[int, ...], bytes]
"""An array as it is stored: its type, the type of its bytes, what was taken off each element, its shape, its bytes."""


class DamagedError(StateError):
    """The bytes are not what was written."""


def encode(value: msgspec.Struct) -> bytes:
    body = memoryview(cramjam.zstd.compress(msgspec.msgpack.encode(value, enc_hook=pack_array), level=1))
    return _HEADER.pack(FORMAT, zlib.crc32(body, FORMAT)) + body


def decode(data: bytes, expected: Any) -> Any:
    version, checksum = _HEADER.unpack_from(data.ljust(_HEADER.size))
    body = memoryview(data)[_HEADER.size :]
    if zlib.crc32(body, version) != checksum:
        raise DamagedError("its checksum does not match")
    if version > FORMAT:
        raise StateError(f"the stored state has format {version}, and this version reads up to {FORMAT}: upgrade it")
    return _decoder(expected).decode(cramjam.zstd.decompress(body))


@cache
def _decoder(expected: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(expected, dec_hook=lambda _, packed: unpack_array(packed))


def pack_array(array: NDArray[Any]) -> Packed:
    """Whole numbers, as most counts and steps are, are stored as small distances from their least."""
    least, stored = 0, array
    if array.size and array.dtype.kind in "if":
        low, high = array.min(), array.max()
        is_narrow = -(2**52) < low <= high < 2**52 and int(high) - int(low) < 2**32
        if is_narrow and (array.dtype.kind == "i" or (array == np.floor(array)).all()):
            least, stored = int(low), np.empty(array.shape, np.min_scalar_type(int(high) - int(low)))
            np.subtract(array, low, out=stored, casting="unsafe")
    return array.dtype.str, stored.dtype.str, least, array.shape, cast(bytes, np.ascontiguousarray(stored).data)


def unpack_array(packed: Packed) -> NDArray[Any]:
    dtype, stored_dtype, least, shape, data = packed
    array = np.frombuffer(data, stored_dtype).astype(dtype).reshape(shape)
    return np.add(array, least, out=array) if least else array
