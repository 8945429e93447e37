"""The arithmetic that runs once for each stream and step. It is plain Python, which numba compiles on first use."""
