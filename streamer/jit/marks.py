"""Marks the code that is to be compiled."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

FUNCTIONS: list[Callable[..., Any]] = []
METHODS: dict[str, Callable[..., Any]] = {}


def compiled(function: F) -> F:
    """Lets kernels call the function."""
    FUNCTIONS.append(function)
    return function


def method(function: F) -> F:
    """Lets kernels call a method of a named tuple. A kernel is compiled apart for each class that it is given.

    The name must not also be that of a field of any named tuple in a kernel.
    """
    METHODS[function.__name__] = function
    return function


def kernel(function: F) -> F:
    """Compiles the function when it is first called. Everything that it calls must be in its own folder."""

    @wraps(function)
    def call(*arguments: Any) -> Any:
        from streamer.jit.loader import run  # LLVM is large, and many configs never need it.

        return run(function, arguments)

    return cast(F, call)
