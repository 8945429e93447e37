"""What the engine asks of a model: a likelihood together with its prior.

Every method works on arrays with a slot for each stream. In those arrays NaN marks a figure that does not exist,
such as any figure of an improper posterior.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from streamer.arrays import Bools, Floats
from streamer.inference.statistics import Statistics

S = TypeVar("S", bound=Statistics)
Side = Literal["<", ">"]


class Estimate(NamedTuple):
    """The posterior mean and the equal-tailed interval."""

    mean: Floats
    lower: Floats
    upper: Floats


class Model(ABC, Generic[S]):
    statistics: type[S]
    quantities: tuple[str, ...]
    """What a hypothesis may be about. Summaries describe the first."""
    extent_key: Literal["trials", "exposure"] | None = None
    """The config key that gives an event's extent, which is otherwise 1."""

    @abstractmethod
    def faults(self, value: Floats, extent: Floats) -> Iterator[tuple[Bools, str]]:
        """Which of these finite observations are impossible, with words to follow the value: "is negative"."""

    @abstractmethod
    def observe(self, value: Floats, extent: Floats) -> S:
        """The statistics of each possible observation on its own."""

    @abstractmethod
    def check_limit(self, quantity: str, limit: float, *, point_null: bool) -> None:
        """Raise ValueError, naming the cause, if no hypothesis can compare `quantity` with `limit`."""

    @abstractmethod
    def check_predict(self, size: float) -> None:
        """Raise ValueError, naming the cause, if `size` is no value for `predict`."""

    @abstractmethod
    def tail(self, statistics: S, quantity: str, side: Side, limit: float) -> Floats:
        """The posterior probability that `quantity` lies strictly on that side of `limit`."""

    @abstractmethod
    def log_evidence(self, statistics: S, quantity: str, side: Side, limit: float) -> Floats:
        """The log of the guard's Bayes factor, for that side of `limit` against the limit itself.

        It does not depend on the prior, is 0 with no data, and is never NaN. While the claim is false, the chance
        that the factor ever reaches 1/α is at most α.
        """

    @abstractmethod
    def log_bayes_factor(self, statistics: S, quantity: str, null: float) -> Floats:
        """The log Bayes factor of the prior against the point `quantity = null`."""

    @abstractmethod
    def mean(self, statistics: S, quantity: str) -> Floats:
        """That of `estimate`, without the cost of the interval."""

    @abstractmethod
    def estimate(self, statistics: S, quantity: str, level: float) -> Estimate: ...

    @abstractmethod
    def summarise(self, statistics: S, level: float, predict: float | None) -> list[dict[str, Any]]:
        """For each stream, the fields of a summary record from `quantity` to `hpd`, `variance` and `predictive`.

        The values are plain Python, with None for a figure that is undefined or infinite.
        """
