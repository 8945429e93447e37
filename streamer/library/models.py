"""A belief for each model, whose verbs name the data as that model does."""

from typing import Any, Self

from numpy.typing import ArrayLike

from streamer.inference.conjugate_model import quietly
from streamer.library import data
from streamer.library.belief import Belief
from streamer.library.errors import DataError


class Proportion(Belief):
    """The chance of a success. The conjugate prior is Beta(alpha, beta).

    >>> Proportion("uniform").update([True, False, False])
    Proportion(alpha=2, beta=3)
    """

    def __init__(self, prior: object = None, **keys: Any) -> None:
        super().__init__("proportion", prior, **keys)

    def update(self, successes: ArrayLike, trials: ArrayLike | None = 1, *, stream: ArrayLike | None = None) -> Self:
        """As `Belief.update`."""
        return super().update(successes, trials, stream=stream)

    @quietly
    def update_totals(self, successes: ArrayLike, trials: ArrayLike) -> Self:
        """The belief after a total for each stream."""
        return self._merged(data.each(self._model, successes, trials))


class Rate(Belief):
    """Events per unit of exposure. The conjugate prior is Gamma(shape, rate), whose mean is shape/rate.

    >>> Rate(shape=2, rate=1).update(7, exposure=3)
    Rate(shape=9, rate=4)
    """

    def __init__(self, prior: object = None, **keys: Any) -> None:
        super().__init__("rate", prior, **keys)

    def update(self, events: ArrayLike, exposure: ArrayLike | None = 1, *, stream: ArrayLike | None = None) -> Self:
        """As `Belief.update`."""
        return super().update(events, exposure, stream=stream)

    @quietly
    def update_totals(self, events: ArrayLike, exposure: ArrayLike) -> Self:
        """The belief after a total for each stream."""
        return self._merged(data.each(self._model, events, exposure))


class Normal(Belief):
    """The mean and variance of measurements, or one of them with `known_sd` or `known_mean`.

    >>> Normal(known_sd=2).update([9, 10, 12, 13])
    Normal(mean=11, sd=1, known_sd=2)
    """

    def __init__(self, prior: object = None, **keys: Any) -> None:
        super().__init__("normal", prior, **keys)

    @quietly
    def update_totals(self, count: ArrayLike, mean: ArrayLike, sd: ArrayLike | None = None) -> Self:
        """The belief after a sample for each stream. `sd` divides by count − 1.

        With `known_sd` it may be left out, since only the marginal likelihood depends on it; it is then `known_sd`.
        """
        sd = vars(self._model.family).get("known_sd") if sd is None else sd
        if sd is None:
            raise DataError("the sample's sd is needed unless the model has known_sd")
        return self._merged(data.sample_moments(count, mean, sd))


class Lognormal(Belief):
    """The median of positive measurements. The prior is that of `Normal`, for their natural logarithms.

    >>> round(Lognormal().update([10, 100, 1000]).median(), 6)
    100.0
    """

    def __init__(self, prior: object = None, **keys: Any) -> None:
        super().__init__("lognormal", prior, **keys)

    @quietly
    def update_totals(self, count: ArrayLike, log_mean: ArrayLike, log_sd: ArrayLike) -> Self:
        """The belief after a sample for each stream, given by the mean and sd of its logarithms."""
        return self._merged(data.sample_moments(count, log_mean, log_sd))
