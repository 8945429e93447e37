"""A prior together with the data seen so far."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from streamer.inference import ModelError, bayes, build_model
from streamer.inference.conjugate_model import ConjugateModel, quietly
from streamer.inference.distributions.base import Law
from streamer.inference.hypothesis import Hypothesis
from streamer.inference.numerics.elementwise import floats
from streamer.inference.statistics import Statistics
from streamer.library import data, display
from streamer.library.bulk import collector_paused
from streamer.library.checks import Figure, fraction, probabilities, which
from streamer.library.distribution import Distribution
from streamer.library.errors import DataError, ImproperError

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class PointNull(NamedTuple):
    """The case for a point null. A Bayes factor above 1 favours it over the prior."""

    bayes_factor: Figure
    log_bayes_factor: Figure
    probability: Figure


class Belief(Distribution):
    """What is known about a model's unknowns. As a `Distribution`, it is that of the model's first quantity.

    The prior is written as in a config, either whole or with its keys as keywords. Another belief will also do.

    >>> Belief("rate", shape=2, rate=1).update([3, 4]).parameters
    {'shape': 9.0, 'rate': 3.0}
    """

    _model: ConjugateModel[Any]
    _statistics: Statistics
    _posterior: Law

    def __init__(self, model: str, prior: object = None, **keys: Any) -> None:
        known = {key: keys.pop(key, None) for key in ("known_sd", "known_mean")}
        if keys and prior is not None:
            raise ModelError(f"give the prior whole or by its keys, not both: {', '.join(keys)}", ("prior",))
        built = build_model(model, _as_config(keys or ("jeffreys" if prior is None else prior)), **known)
        self._hold(built, _no_data(built))

    @property
    def quantities(self) -> tuple[str, ...]:
        return self._model.quantities

    @property
    def prior(self) -> Self:
        """This belief as it was before any data."""
        return self._with(self._model, _no_data(self._model))

    @quietly
    def update(self, values: ArrayLike, extent: ArrayLike | None = None, *, stream: ArrayLike | None = None) -> Self:
        """The belief after one observation, a sequence of them, or a row of them for each stream.

        With `stream`, the observations are one sequence, and each goes to the stream of that number.
        `extent` is an observation's trials or exposure, in a model that has them.
        """
        if extent is not None and not self._model.extent_key:
            raise DataError("this model has no trials or exposure; give several values as one sequence")
        extent = 1 if extent is None else extent
        if stream is not None:
            if len(self.streams) > 1:
                raise DataError("stream numbers need streams in one row")
            count = self.streams[0] if self.streams else None
            return self._merged(data.by_stream(self._model, values, extent, stream, count))
        if self.streams and max(np.ndim(values), np.ndim(extent)) == 1:
            raise DataError("say which stream each value is for: use stream=, a row for each stream, or update_totals")
        return self._merged(data.by_row(self._model, values, extent))

    @quietly
    def forget(self, keep: ArrayLike) -> Self:
        """The belief with the data, but not the prior, at `keep` times their weight: 0.5 is one half-life."""
        factor = probabilities(keep, "keep")
        statistics = data.spread_over(self._statistics, np.broadcast_shapes(self.streams, factor.shape))
        return self._with(self._model, statistics.scaled(factor))

    def expand(self, count: int) -> Self:
        """`count` streams: copies of a single one, or a row of them followed by new ones that have seen no data."""
        if not self.streams:
            return self._with(self._model, data.spread_over(self._statistics, (count,)))
        if len(self.streams) > 1 or self._model.prior.streams or count < self.streams[0]:
            raise ValueError("only a row of streams that share one prior can be expanded, and not to fewer")
        fresh = self._statistics.zeros(count - self.streams[0])
        return self._with(self._model, self._statistics.concatenate([self._statistics, fresh]))

    def __getitem__(self, index: Any) -> Self:
        """Some of the streams, chosen as from a numpy array."""
        slots = np.asarray(np.arange(self._proper.size).reshape(self.streams)[index])
        model = self._model
        if model.prior.streams:
            model = ConjugateModel(model.family, model.prior.flattened(self.streams)[slots])
        return self._with(model, data.reshaped(self._statistics, (self._proper.size,))[slots])

    @quietly
    def about(self, quantity: str) -> Distribution:
        """The marginal distribution of one of the `quantities`."""
        return Distribution(bayes.marginal(self._model.family, self._posterior, self._named(quantity)), self._proper)

    @quietly
    def predict(self, size: float = 1) -> Distribution:
        """The successes in the next `size` trials, the events in that exposure, or the mean of that many values."""
        self._model.check_predict(size)
        return Distribution(bayes.predictive(self._model.family, self._posterior, size), self._proper)

    @quietly
    def probability(self, when: str, null_prior: float = 0.5) -> Figure:
        """The probability of a hypothesis, written as an alert's `when`."""
        hypothesis = self._hypothesis(when, null_prior)
        self._require_proper()
        return self._figure(hypothesis.probability(self._model, self._statistics), "probability")

    @quietly
    def log_evidence(self, when: str) -> Figure:
        """The log of the Bayes factor that guards a threshold alert, which stays valid however often it is read."""
        return self._figure(self._hypothesis(when).log_evidence(self._model, self._statistics), "evidence")

    @quietly
    def point_null(self, value: float, null_prior: float = 0.5, quantity: str | None = None) -> PointNull:
        """Weigh `quantity = value`, which had probability `null_prior`, against the prior."""
        hypothesis = Hypothesis(self._named(quantity), "!=", value, value, fraction(null_prior, "null_prior"))
        self._check(hypothesis)
        log_factor = -hypothesis.log_evidence(self._model, self._statistics)
        figures = np.exp(log_factor), log_factor, expit(log_factor + logit(null_prior))
        return PointNull(*(self._figure(floats(values), "Bayes factor") for values in figures))

    @quietly
    def log_marginal_likelihood(self) -> Figure:
        """The prior's log probability of the total count, or its log joint density of the measurements."""
        self._require_proper_prior("a marginal likelihood")
        family = self._model.family
        total = bayes.log_fit(family, self._model.prior, self._statistics) + family.log_data_term(self._statistics)
        return self._figure(total, "marginal likelihood")

    def summary(self, level: float = 0.95, predict: float | None = None) -> Any:
        """The fields of the service's summary record, or a list of them. None marks what is undefined or infinite."""
        if predict is not None:
            self._model.check_predict(predict)
        row = self if len(self.streams) == 1 else self[np.ones(self.streams, dtype=bool)]
        with collector_paused():
            summaries = row._model.summarise(row._statistics, fraction(level, "level"), predict)
        return summaries if self.streams else summaries[0]

    def plot(self, quantity: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the prior, likelihood and posterior of one stream. It needs the `plot` extra."""
        from streamer.library.plotting import draw

        if self.streams:
            raise ValueError("a plot shows one stream; choose it first, as in belief[0].plot()")
        self._require_proper()
        return draw(self._model, self._statistics, self._named(quantity), ax)

    @quietly
    def __repr__(self) -> str:
        family = self._model.family
        named = [repr(family.name)] if type(self) is Belief else []
        return display.text(type(self).__name__, self._posterior, self._proper, named, vars(family))

    @property
    def _described(self) -> Law:
        return self._posterior

    @quietly
    def _hold(self, model: ConjugateModel[Any], statistics: Statistics) -> None:
        posterior = model.posterior(statistics)
        law = bayes.marginal(model.family, posterior, model.quantities[0])
        Distribution.__init__(self, law, np.asarray(posterior.proper))
        vars(self).update(_model=model, _statistics=statistics, _posterior=posterior)

    def _with(self, model: ConjugateModel[Any], statistics: Statistics) -> Self:
        belief = object.__new__(type(self))
        belief._hold(model, statistics)
        return belief

    def _merged(self, more: Statistics) -> Self:
        try:
            merged = self._statistics.merge(more)
        except ValueError:
            raise DataError(f"data for streams of shape {more.columns[0].shape} do not fit {self.streams}") from None
        belief = self._with(self._model, merged)
        if belief.family == "discrete" and not belief._proper.all():
            raise DataError(f"the data{which(~belief._proper)} have no probability under the discrete prior")
        return belief

    def _named(self, quantity: str | None) -> str:
        if quantity is not None and quantity not in self.quantities:
            raise ValueError(f"this model has no quantity {quantity!r}; use {' or '.join(self.quantities)}")
        return quantity or self.quantities[0]

    def _hypothesis(self, when: str, null_prior: float = 0.5) -> Hypothesis:
        hypothesis = Hypothesis.parse(when, fraction(null_prior, "null_prior"))
        self._check(hypothesis)
        return hypothesis

    def _check(self, hypothesis: Hypothesis) -> None:
        if hypothesis.form == "!=":
            self._require_proper_prior("a point null")
        hypothesis.check(self._model)

    def _require_proper_prior(self, purpose: str) -> None:
        if not self._model.prior.proper.all():
            raise ImproperError(f"{purpose} needs a proper prior, and this one is improper")


def _no_data(model: ConjugateModel[Any]) -> Statistics:
    statistics: Statistics = data.reshaped(model.statistics.zeros(1), ())
    return data.spread_over(statistics, model.prior.streams) if model.prior.streams else statistics


def _as_config(prior: object) -> object:
    """Beliefs become their laws, and sequences of a parameter become arrays with a slot for each stream."""
    if isinstance(prior, Belief):
        prior._require_proper()
        return prior._posterior
    if not isinstance(prior, Mapping):
        return prior
    if isinstance(prior.get("mixture"), list | tuple):
        return {**prior, "mixture": [_as_config(part) for part in prior["mixture"]]}
    return {key: _as_array(value) if key != "quantiles" else value for key, value in prior.items()}


def _as_array(value: object) -> object:
    return np.asarray(value) if isinstance(value, list | tuple | range) or hasattr(value, "__array__") else value
