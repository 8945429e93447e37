"""Runs the few loops that numpy cannot express as machine code.

numba compiles them, but in a process of its own, once for each machine: in a worker it would hold 110 MB for good.
Kernels take arrays, numbers and named tuples of those, allocate nothing, and return an int or nothing.
"""

from streamer.jit.marks import compiled, kernel, method

__all__ = ["compiled", "kernel", "method"]
