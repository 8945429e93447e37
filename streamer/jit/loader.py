"""Finds a kernel's machine code in the user's cache, or has it compiled, and calls it."""

import ctypes
import hashlib
import inspect
import os
import pickle
import subprocess
import sys
import zlib
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
from platformdirs import user_cache_path

from streamer.errors import StreamerError
from streamer.jit.arguments import flattened, shape_of

_HERE = Path(__file__).parent
_RETURNED, _RETURNED_NONE = 0, -2


def run(function: Callable[..., Any], arguments: tuple[Any, ...]) -> int:
    """ctypes lets other threads run meanwhile."""
    result, exception = ctypes.c_int64(), ctypes.c_void_p()
    values = [ctypes.byref(result), ctypes.byref(exception), *flattened(arguments)]
    entry, _ = _load(function, tuple(map(shape_of, arguments)), len(values))
    if entry(*values) not in (_RETURNED, _RETURNED_NONE):
        raise ArithmeticError(f"the kernel {function.__name__} failed")
    return result.value


@cache
def _load(function: Callable[..., Any], shapes: tuple[Hashable, ...], parameter_count: int) -> tuple[Any, object]:
    """The entry point, and what keeps its code in memory."""
    request = function.__module__, function.__name__, shapes, parameter_count
    identity = _identity(Path(inspect.getfile(function)).parent, repr(request))
    symbol, _, code = _machine_code(identity, pickle.dumps(request)).partition(b"\n")
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    linker = llvm.create_lljit_compiler()
    builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process().export_symbol(symbol.decode())
    library = builder.link(linker, identity)
    return ctypes.CFUNCTYPE(ctypes.c_int32)(library[symbol.decode()]), (library, linker)


def _identity(folder: Path, request: str) -> str:
    machine = [llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()]
    sources = [path.read_bytes() for each in (folder, _HERE) for path in sorted(each.glob("*.py"))]
    return hashlib.sha256(repr([request, machine, sources, version("numba")]).encode()).hexdigest()[:32]


def _machine_code(identity: str, request: bytes) -> bytes:
    """It is stored compressed for the checksum's sake. Where nothing can be written, each start compiles anew."""
    path = user_cache_path("bayes-streamer") / identity
    with suppress(OSError, zlib.error):
        return zlib.decompress(path.read_bytes())
    code = _compile(request)
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.write_bytes(zlib.compress(code))
    return code


def _compile(request: bytes) -> bytes:
    environment = os.environ | {"NUMBA_DISABLE_JIT": "0", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    command = [sys.executable, "-P", "-m", "streamer.jit.compiler"]
    # In a session of its own, Ctrl-C reaches only the service, which then stops in good order.
    child = subprocess.run(
        command, input=request, capture_output=True, env=environment, start_new_session=True, check=False
    )
    if child.returncode:
        raise StreamerError(f"numba could not compile a kernel: {child.stderr.decode(errors='replace')[-2000:]}")
    return child.stdout
