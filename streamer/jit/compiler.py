"""Compiles one kernel: a pickled request on standard input, its symbol and object code on standard output."""

import pickle
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any

import llvmlite.binding as llvm
import numba
from numba import extending, types

from streamer.jit.arguments import ArrayShape, TupleShape
from streamer.jit.marks import FUNCTIONS, METHODS

# Without reference counts or wrappers, the code needs nothing of numba's when it runs.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "no_cpython_wrapper": True}


def compile_kernel(module: str, name: str, shapes: tuple[Any, ...], parameter_count: int) -> bytes:
    function = getattr(import_module(module), name).__wrapped__
    for each in FUNCTIONS:
        extending.register_jitable(**_OPTIONS)(each)
    for each in METHODS.values():
        _register_method(each)
    signature = tuple(map(_numba_type, shapes))
    dispatcher: Any = numba.njit(**_OPTIONS)(function)
    dispatcher.compile(signature)
    symbol = dispatcher.overloads[signature].fndesc.llvm_func_name
    code = llvm.parse_assembly(dispatcher.inspect_llvm(signature))
    if len(list(code.get_function(symbol).arguments)) != parameter_count:
        raise TypeError(f"numba {numba.__version__} has another calling convention")
    host = {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        **host, opt=3, reloc="pic", jit=True
    )
    return bytes(symbol.encode() + b"\n" + machine.emit_object(code))


def _numba_type(shape: Any) -> Any:
    kinds: Any = types
    if isinstance(shape, ArrayShape):
        layout = "C" if shape.is_contiguous else "A"
        return kinds.Array(numba.from_dtype(shape.dtype), shape.dimensions, layout, aligned=shape.is_aligned)
    if isinstance(shape, TupleShape):
        return kinds.BaseTuple.from_types(list(map(_numba_type, shape.members)), shape.kind)
    return {"b": types.boolean, "i": types.int64, "f": types.float64}[shape]


def _register_method(example: Callable[..., Any]) -> None:
    @wraps(example)
    def choose(self: Any, *arguments: Any) -> Any:
        return getattr(self.instance_class, example.__name__, None)

    options: dict[str, Any] = {"jit_options": _OPTIONS}
    extending.overload_method(types.BaseNamedTuple, example.__name__, **options)(choose)


if __name__ == "__main__":
    sys.stdout.buffer.write(compile_kernel(*pickle.load(sys.stdin.buffer)))
