"""Distributions on arrays, with a slot for each stream.

These are the bare formulas: they trust their arguments, and give NaN for a figure that does not exist.
"""
