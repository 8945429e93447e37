"""A streaming Bayesian monitor, and the library of conjugate inference that it runs.

>>> import streamer
>>> streamer.Proportion(alpha=2, beta=8).update(7, trials=20)
Proportion(alpha=9, beta=21)
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streamer.adapters.files.frames import replay
    from streamer.experiments.compare import compare
    from streamer.inference.errors import ModelError
    from streamer.library.belief import Belief, PointNull
    from streamer.library.distribution import Distribution
    from streamer.library.errors import DataError, ImproperError, UndefinedError
    from streamer.library.models import Lognormal, Normal, Proportion, Rate

__all__ = [
    "Belief",
    "DataError",
    "Distribution",
    "ImproperError",
    "Lognormal",
    "ModelError",
    "Normal",
    "PointNull",
    "Proportion",
    "Rate",
    "UndefinedError",
    "compare",
    "replay",
]

# Each name is loaded on first use, so that the command line starts without numpy.
_HOMES = {
    "adapters.files.frames": ("replay",),
    "experiments.compare": ("compare",),
    "inference.errors": ("ModelError",),
    "library.belief": ("Belief", "PointNull"),
    "library.distribution": ("Distribution",),
    "library.errors": ("DataError", "ImproperError", "UndefinedError"),
    "library.models": ("Lognormal", "Normal", "Proportion", "Rate"),
}


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"streamer.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module 'streamer' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
