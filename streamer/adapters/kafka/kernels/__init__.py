"""Compiled loops. A change to any file here compiles them all anew."""
