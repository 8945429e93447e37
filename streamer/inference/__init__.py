"""Conjugate inference on arrays, with a slot for each stream."""
