"""Settings for a process that is ours alone, which the library must leave to its host."""

import atexit
import gc
import io
import logging
import os
import sys

from streamer.cli.terminal import PlainFormatter


class _NoPandas:
    """Arrow and DuckDB load pandas wherever it is installed, only to check that their input is no DataFrame."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def set_up_process(*, with_times: bool) -> None:
    # Nothing here multiplies matrices, and each idle BLAS thread holds memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps what it frees.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Imports and records make many objects and few cycles, and none is worth looking for at the exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    sys.meta_path.insert(0, _NoPandas())
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label may have letters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    handler = logging.StreamHandler()
    handler.setFormatter(PlainFormatter(with_times=with_times))
    logging.getLogger().addHandler(handler)
    logging.getLogger("streamer").setLevel(logging.INFO)
    # Their failures reach the user through our own messages, once.
    for library in ("aiokafka", "sqlglot"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
