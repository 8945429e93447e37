"""Opens a file of events, whichever format it has."""

import csv
import gzip
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, cast

import duckdb
import pyarrow as pa

from streamer.adapters.files.chunk import Chunk
from streamer.adapters.files.delimited import read_delimited
from streamer.adapters.files.json_lines import read_json_lines
from streamer.adapters.files.tables import Wanted, read_batches
from streamer.engine.fold.events import BYTE_ORDER_MARK
from streamer.errors import StreamerError

STANDARD_INPUT = "-"
_SAMPLE_BYTES = 100_000


def read_file(name: str, wanted: Wanted, on_progress: Callable[[float], None]) -> Iterator[Chunk]:
    """`on_progress` is told the share of the file that has been read."""
    try:
        with ExitStack() as stack:
            file = _seekable(
                sys.stdin.buffer if name == STANDARD_INPUT else stack.enter_context(Path(name).open("rb")), stack
            )
            size = file.seek(0, 2)
            for chunk in _chunks(file, name, wanted):
                on_progress(file.tell() / size)
                yield chunk
    except (OSError, EOFError, zlib.error, csv.Error, pa.ArrowException, duckdb.Error) as error:
        cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise StreamerError(f"{name}: cannot be read: {cause}") from None


def _seekable(file: BinaryIO, stack: ExitStack) -> BinaryIO:
    """A pipe is copied to disk, since its start is read twice and Parquet is read from its end."""
    if file.seekable():
        return file
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    return copy


def _chunks(file: BinaryIO, name: str, wanted: Wanted) -> Iterator[Chunk]:
    sample, origin = _peek(file), f"{name}:"
    if sample.startswith(b"\x1f\x8b"):
        file = cast(BinaryIO, gzip.GzipFile(fileobj=file, mode="rb"))
        sample = _peek(file)
    content = sample.removeprefix(BYTE_ORDER_MARK).lstrip()
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if sample.startswith(b"PAR1"):
        yield from _read_parquet(file, wanted, origin)
    elif sample.startswith((b"\xff\xfe", b"\xfe\xff", b"PK\x03\x04")) or b"\0" in sample[:4]:
        raise StreamerError(f"{name}: not UTF-8 text or Parquet; save it as JSON Lines or CSV in UTF-8")
    elif content.startswith(b"[") and content[1:].lstrip().startswith(b"{"):
        raise StreamerError(f"{name}: a JSON array, not JSON Lines; convert it with: jq -c '.[]'")
    elif suffix in (".jsonl", ".ndjson", ".json") or (suffix not in (".csv", ".tsv") and b"\n{" in b"\n" + content):
        yield from read_json_lines(file, origin)
    elif content:
        yield from read_delimited(file, sample, wanted, origin)


def _peek(file: BinaryIO) -> bytes:
    file.seek(0)
    sample = file.read(_SAMPLE_BYTES)
    file.seek(0)
    return sample


def _read_parquet(file: BinaryIO, wanted: Wanted, origin: str) -> Iterator[Chunk]:
    import pyarrow.parquet  # Slow to load, and seldom needed.

    table = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    return read_batches(table.schema_arrow, lambda columns: table.iter_batches(columns=columns), wanted, origin)
