"""The error for a model that cannot be built as asked."""

Place = tuple[str | int, ...]


class ModelError(ValueError):
    """`place` leads from the metric to the key at fault, as in ("prior", "alpha")."""

    def __init__(self, message: str, place: Place = ()) -> None:
        super().__init__(message)
        self.place = place
