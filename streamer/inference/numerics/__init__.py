"""Numerical tools that keep their digits at huge counts and in far tails. They leave numpy's warnings to callers."""
