"""Builds the settings by which an experiment's tests are decided."""

from functools import partial
from typing import Any, cast

from streamer import experiments
from streamer.config.experiments import Experiment, Measure
from streamer.inference.conjugate_model import ConjugateModel
from streamer.times import whole_steps


def build_measure(measure: Measure) -> experiments.Measure:
    """Raises ModelError."""
    model = cast(ConjugateModel[Any], measure.inference)
    return experiments.Measure(model, measure.better, measure.margin, measure.dispersion or "auto")


def build_settings(experiment: Experiment, step_length: int, *, is_timed: bool = True) -> experiments.Settings:
    """Raises ModelError."""
    steps = partial(whole_steps, step_length=step_length)
    # `start` and `end` are about when a subject is assigned, and it counts this much later.
    wait = steps(experiment.within)
    return experiments.Settings(
        control=experiment.control,
        goal=build_measure(experiment),
        guardrails={name: build_measure(guardrail) for name, guardrail in experiment.guardrails.items()},
        probability=experiment.probability,
        interval_level=experiment.interval_level,
        split=experiment.split,
        min_steps=steps(experiment.min_duration),
        start=None if experiment.start is None else steps(experiment.start) + wait,
        end=None if experiment.end is None else steps(experiment.end) + wait,
        is_timed=is_timed,
    )
