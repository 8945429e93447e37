"""Opens a file of events, whichever format it has."""

import csv
import io
import json
import logging
import re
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

from streamer.adapters.files.chunk import CHUNK_BYTES, Chunk, UnreadableError
from streamer.adapters.files.dates import with_settled_dates
from streamer.adapters.files.delimited import read_delimited
from streamer.adapters.files.json_document import read_json_document
from streamer.adapters.files.json_lines import read_json_lines
from streamer.adapters.files.packed import Unpacked
from streamer.adapters.files.tables import Wanted, read_batches
from streamer.engine.events import BYTE_ORDER_MARK
from streamer.errors import StreamerError

log = logging.getLogger(__name__)

STANDARD_INPUT = "-"
_SAMPLE_BYTES = 1 << 20
_DOCUMENT = re.compile(rb'\[\s*[{\]]|\{(.*[{\[,])?[ \t\r]*\n\s*"')
"""An array, or an object that goes on past its first line."""
_OTHER_FORMATS = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "it is a workbook or a zip archive; save the sheet as CSV, or unpack it",
    (b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9", b"\x1f\x8b"): "it is not packed once with gzip; unpack it",
}
_FAILURES = (UnreadableError, OSError, EOFError, UnicodeError, zlib.error, csv.Error, pa.ArrowException, duckdb.Error)


def read_file(name: str, wanted: Wanted, on_progress: Callable[[float], None]) -> Iterator[Chunk]:
    """`on_progress` is told the share of the file that has been read."""
    try:
        with ExitStack() as stack:
            file = _seekable(
                sys.stdin.buffer if name == STANDARD_INPUT else stack.enter_context(Path(name).open("rb")), stack
            )
            size = file.seek(0, 2)
            for chunk in with_settled_dates(_reader(file, name, wanted, stack), wanted.dates, name):
                on_progress(file.tell() / size)
                yield chunk
    except _FAILURES as error:
        cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise StreamerError(f"{name}: cannot be read: {cause}") from None


def _seekable(file: BinaryIO, stack: ExitStack) -> BinaryIO:
    """A pipe is copied to disk, since its start is read twice and Parquet is read from its end."""
    if file.seekable():
        return file
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    return copy


def _reader(file: BinaryIO, name: str, wanted: Wanted, stack: ExitStack) -> Callable[[], Iterator[Chunk]]:
    """Each call of the result reads the file from its start."""
    sample, origin = _peek(file), f"{name}:"
    if sample.startswith(b"\x1f\x8b"):
        file = cast(BinaryIO, Unpacked(_rewound(file)))
        sample = _peek(file)
    if sample.startswith(b"PAR1"):
        return lambda: _read_parquet(file, wanted, origin)
    for starts, cause in _OTHER_FORMATS.items():
        if sample.startswith(starts):
            raise UnreadableError(cause)
    encoding = json.detect_encoding(sample)
    if not encoding.startswith("utf-8") or (b"\r" in sample and b"\n" not in sample):
        file = _as_utf_8(file, encoding, stack)
        sample = _peek(file)
    content = sample.removeprefix(BYTE_ORDER_MARK).lstrip()
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if _DOCUMENT.match(content):
        path = _as_utf_8(file, "utf-8-sig", stack).name
        return lambda: read_json_document(path, origin)
    is_json = suffix in (".jsonl", ".ndjson", ".json") or (suffix not in (".csv", ".tsv") and b"\n{" in b"\n" + content)
    if is_json or not content:
        return lambda: read_json_lines(_rewound(file), origin)
    if _is_windows_1252(sample):
        log.warning("%s: not UTF-8, so it is read as Windows-1252; if its letters look wrong, save it as UTF-8", name)
        file = _as_utf_8(file, "cp1252", stack)
        sample = _peek(file)
    return lambda: read_delimited(_rewound(file), sample, wanted, origin)


def _rewound(file: BinaryIO) -> BinaryIO:
    file.seek(0)
    return file


def _peek(file: BinaryIO) -> bytes:
    return _rewound(file).read(_SAMPLE_BYTES)


def _is_windows_1252(sample: bytes) -> bool:
    """Given a free choice of code pages, detectors take a few Western accents for Czech or Chinese."""
    from charset_normalizer import from_bytes  # Only CSV needs it.

    whole_lines = sample if len(sample) < _SAMPLE_BYTES else sample.rpartition(b"\n")[0]
    # The threshold is so high that valid UTF-8 is never ruled out for looking odd.
    possible = from_bytes(whole_lines, cp_isolation=["utf_8", "cp1252"], threshold=100)
    # Accents in sound UTF-8 show that the rest is damage, which costs only its own rows.
    return [each.encoding for each in possible] == ["cp1252"] and whole_lines.decode(errors="ignore").isascii()


def _as_utf_8(file: BinaryIO, encoding: str, stack: ExitStack) -> BinaryIO:
    """A copy on disk, with Unix line ends. Bytes that are no text stay as they are, so only their rows are lost."""
    copy = stack.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
    text = io.TextIOWrapper(_rewound(file), encoding, "surrogateescape")
    while piece := text.read(_SAMPLE_BYTES):
        copy.write(piece.encode(errors="surrogateescape"))
    text.detach()
    return _rewound(cast(BinaryIO, copy))


def _read_parquet(file: BinaryIO, wanted: Wanted, origin: str) -> Iterator[Chunk]:
    import pyarrow.parquet  # Slow to load, and seldom needed.

    table = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    groups = map(table.metadata.row_group, range(table.num_row_groups))
    widest_row = max((group.total_byte_size // (group.num_rows or 1) for group in groups), default=0)
    rows = 1 + 4 * CHUNK_BYTES // max(widest_row, 512)
    return read_batches(table.schema_arrow, lambda columns: table.iter_batches(rows, columns=columns), wanted, origin)
