"""From a metric's keys to its model."""

from typing import Any

from streamer.inference.conjugate_model import ConjugateModel, quietly
from streamer.inference.errors import ModelError
from streamer.inference.families import FAMILIES
from streamer.inference.families.base import Family
from streamer.inference.priors import read_prior
from streamer.inference.values import shown

MODEL_NAMES = tuple(dict.fromkeys(family.name for family in FAMILIES))


@quietly
def build_model(
    name: str, prior: object = "jeffreys", *, known_sd: float | None = None, known_mean: float | None = None
) -> ConjugateModel[Any]:
    """Raise ModelError unless the keys make a model. `prior` is a config's plain value, not yet validated."""
    known = {key: value for key, value in (("known_sd", known_sd), ("known_mean", known_mean)) if value is not None}
    family = _family(name, known)
    return ConjugateModel(family, read_prior(family, prior))


def _family(name: str, known: dict[str, float]) -> Family[Any, Any]:
    if name not in MODEL_NAMES:
        raise ModelError(f"{shown(name)} is not a model; use {', '.join(MODEL_NAMES)}", ("model",))
    variants = {family.known: family for family in FAMILIES if family.name == name}
    for key in known:
        if key not in variants:
            raise ModelError(f"the {name} model takes no {key}", (key,))
    if len(known) > 1:
        raise ModelError("known_sd and known_mean together leave nothing to infer; give one", ("known_mean",))
    return variants[next(iter(known), None)](**known)
