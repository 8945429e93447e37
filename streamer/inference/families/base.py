"""What a family of models must say about itself. Priors, summaries and the library are built from this alone."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Generic, Literal, TypeVar

from streamer.arrays import Bools, Floats
from streamer.inference.distributions.base import Distribution, Law
from streamer.inference.model import S

P = TypeVar("P", bound=Law)


class Family(ABC, Generic[S, P]):
    """A likelihood with sufficient statistics S and a conjugate prior P.

    A fit is a log likelihood less `log_data_term`. Leaving out what all priors share keeps the digits of their ratios.
    """

    name: ClassVar[str]
    """The config's `model`."""
    known: ClassVar[str | None] = None
    """The config key that selects this variant of the model, and whose value the constructor takes."""
    quantities: ClassVar[tuple[str, ...]]
    also_summarised: ClassVar[tuple[str, ...]] = ()
    extent_key: ClassVar[Literal["trials", "exposure"] | None] = None
    statistics: type[S]
    conjugate: type[P]
    jeffreys: P
    uniform: P

    @property
    def title(self) -> str:
        return f"{self.name} with {self.known}" if self.known else self.name

    @abstractmethod
    def faults(self, value: Floats, extent: Floats) -> Iterator[tuple[Bools, str]]:
        """As `Model.faults`."""

    @abstractmethod
    def observe(self, value: Floats, extent: Floats) -> S: ...

    @abstractmethod
    def update(self, prior: P, statistics: S) -> P: ...

    @abstractmethod
    def marginal(self, law: P, quantity: str) -> Distribution: ...

    @abstractmethod
    def predictive(self, law: P, size: float) -> Distribution: ...

    @abstractmethod
    def log_fit(self, prior: P, statistics: S) -> Floats:
        """The fit averaged over a proper prior."""

    @abstractmethod
    def log_fit_at(self, value: Floats, statistics: S, quantity: str) -> Floats:
        """The fit at one value of the quantity. With a second unknown it is a profile, up to a constant."""

    @abstractmethod
    def log_data_term(self, statistics: S) -> Floats: ...

    @abstractmethod
    def log_evidence(self, statistics: S, quantity: str, upper: bool, limit: float) -> Floats:
        """As `Model.log_evidence`."""


class SimpleFamily(Family[S, P]):
    """A family whose one unknown may also take a discrete prior, or a prior given by two quantiles."""

    @abstractmethod
    def predictive_at(self, value: Floats, size: float) -> Distribution: ...

    @abstractmethod
    def from_quantiles(self, probabilities: Floats, values: Floats) -> P:
        """The conjugate prior with these two quantiles, which are in order and inside its support."""
