"""Decisions that stay valid however often they are read."""
