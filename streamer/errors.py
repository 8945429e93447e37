"""Failures that a user can act on. The command line prints them without a traceback."""


class StreamerError(Exception):
    """The message names the place, the cause and, where there is one, the way forward."""


class UsageError(StreamerError, ValueError):
    """A bad config or command line."""


class StateError(StreamerError):
    """Stored state that cannot be used as it is."""
