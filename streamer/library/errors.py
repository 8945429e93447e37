"""What the library raises in place of a number that means "unknown"."""


class DataError(ValueError):
    """Observations that the model or its prior rules out."""


class UndefinedError(ValueError):
    """A figure that does not exist, such as the mode of a flat density."""


class ImproperError(UndefinedError):
    """A figure of a distribution that does not integrate to 1."""
