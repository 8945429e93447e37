"""The library's call that compares arms from their totals."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from streamer.experiments.block import Block
from streamer.experiments.experiment import Experiment
from streamer.experiments.figures.arms import Better
from streamer.experiments.settings import Measure, Settings
from streamer.inference import build_model
from streamer.inference.conjugate_model import ConjugateModel
from streamer.inference.statistics import Counts, Moments, Statistics
from streamer.inference.values import LARGEST, LARGEST_COUNT

_TOTALS = {"trials": ("successes", "trials"), "exposure": ("events", "exposure"), None: ("count", "mean", "sd")}


def compare(
    arms: Mapping[str, Sequence[float]],
    *,
    control: str | None = None,
    model: str = "proportion",
    prior: object = "jeffreys",
    known_sd: float | None = None,
    known_mean: float | None = None,
    better: Better = "higher",
    margin: float | None = None,
    probability: float = 0.95,
    interval_level: float = 0.95,
    dispersion: float = 1.0,
    split: Mapping[str, float] | None = None,
    final: bool = False,
) -> dict[str, Any]:
    """The fields of an experiment record, from each arm's totals. The first arm is the control unless one is named.

    The totals are (successes, trials) for a proportion, (events, exposure) for a rate, and (count, mean, sd) for
    measurements, or for their logarithms under `lognormal`. The verdict is valid however often the call is repeated
    as data come in. `final` marks the one look that was planned in advance, which needs less evidence.

    >>> result = compare({"old": (0, 1000), "new": (10, 1000)})
    >>> result["winner"], round(result["arms"]["new"]["probability_best"], 4)
    ('new', 0.9998)
    """
    if len(arms) < 2 or not all(isinstance(name, str) for name in arms):
        raise ValueError("give at least two arms, each under a name that is text")
    control = next(iter(arms)) if control is None else control
    if control not in arms:
        raise ValueError(f"the control {control!r} is not among the arms: {', '.join(arms)}")
    built = build_model(model, prior, known_sd=known_sd, known_mean=known_mean)
    settings = Settings(
        control=control,
        goal=Measure(built, better, margin, dispersion),
        probability=probability,
        interval_level=interval_level,
        split=split,
        arms=list(arms),
        end=1 if final else None,
        is_timed=False,
    )
    statistics = built.statistics.concatenate([_statistics(built, name, totals) for name, totals in arms.items()])
    sizes = statistics.extent if isinstance(statistics, Counts) else statistics.weight
    block = Block(
        list(arms), np.arange(len(arms)), np.zeros(len(arms), np.int64), np.ceil(sizes).astype(np.int64), statistics
    )
    experiment = Experiment(settings)
    experiment.advance(block, until=1)
    return experiment.record()


def _statistics(model: ConjugateModel[Any], arm: str, totals: Sequence[float]) -> Statistics:
    names = _TOTALS[model.extent_key]
    if np.shape(totals) != (len(names),) or not all(isinstance(x, Real) and math.isfinite(x) for x in totals):
        raise ValueError(f"{arm}: the totals must be finite numbers, ({', '.join(names)}), not {totals!r}")
    columns = np.array(totals, np.float64)[:, None]
    if columns[1 if model.extent_key else 0] > LARGEST_COUNT or np.abs(columns).max() > LARGEST:
        raise ValueError(f"{arm}: the totals {totals!r} are too large to compute with")
    if model.extent_key:
        for faulty, words in model.faults(*columns):
            if faulty.any():
                raise ValueError(f"{arm}: {columns[0, 0]:.15g} {words}")
        return Counts(*columns)
    count, mean, sd = columns
    if count < 0 or count != np.floor(count) or sd < 0:
        raise ValueError(f"{arm}: the count must be a whole number from 0 up, and the sd must not be negative")
    return Moments(count, mean, np.maximum(count - 1, 0) * sd**2)
