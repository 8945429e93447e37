"""Marks code for numba without importing it, since that costs a second and 110 MB that many configs never need."""

import zlib
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeAlias, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

Stream: TypeAlias = Any
"""One record of a rule's state. Writing to it writes to the array."""

# Kernels allocate nothing, and without reference counts they compile and run faster.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_functions: list[Callable[..., Any]] = []
_methods: dict[str, Callable[..., Any]] = {}


def compiled(function: F) -> F:
    """Lets kernels call the function."""
    _functions.append(function)
    return function


def method(function: F) -> F:
    """Lets kernels call a method of a named tuple. A kernel is compiled apart for each class that it is given.

    The name must not also be that of a field of any named tuple in a kernel.
    """
    _methods[function.__name__] = function
    return function


def kernel(function: Callable[P, T]) -> Callable[P, T]:
    """Compiles the function when it is first called."""

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> T:
        result: T = _dispatcher(function)(*arguments, **keywords)
        return result

    return call


@cache
def _dispatcher(function: Callable[..., Any]) -> Any:
    import numba

    while _functions:
        numba.extending.register_jitable(**_OPTIONS)(_functions.pop())
    while _methods:
        _register_method(*_methods.popitem())
    # numba's cache notices a change in the kernel's own file, but not in the files that it calls.
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    function.__qualname__ += f"_{zlib.crc32(sources):08x}"
    try:
        return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    except RuntimeError:
        # No directory is writable, as in a read-only container.
        return numba.njit(nogil=True, **_OPTIONS)(function)


def _register_method(name: str, example: Callable[..., Any]) -> None:
    import numba

    @wraps(example)
    def choose(self: Any, *arguments: Any) -> Any:
        return getattr(self.instance_class, name, None)

    options: dict[str, Any] = {"jit_options": _OPTIONS}
    numba.extending.overload_method(numba.types.BaseNamedTuple, name, **options)(choose)
