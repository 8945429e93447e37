"""From a config's `prior` to the law that it stands for."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from streamer.arrays import Floats
from streamer.inference.bayes import normalised
from streamer.inference.distributions.base import Law
from streamer.inference.distributions.mixture import Discrete, Point, Weighted
from streamer.inference.errors import ModelError, Place
from streamer.inference.families import FAMILIES
from streamer.inference.families.base import Family, SimpleFamily
from streamer.inference.numerics.elementwise import floats
from streamer.inference.values import items, number, parameter, shown

MOST_VALUES = 10_000
MOST_COMPONENTS = 32
MOST_NESTING = 4

AnyFamily = Family[Any, Any]


def read_prior(family: AnyFamily, prior: object, place: Place = ("prior",)) -> Law:
    if isinstance(prior, Law):
        return _fitting(family, prior, place)
    if isinstance(prior, str) and prior in ("jeffreys", "uniform"):
        named: Law = family.jeffreys if prior == "jeffreys" else family.uniform
        return named
    if not isinstance(prior, Mapping):
        raise ModelError(f"{shown(prior)} is not a prior; {_choices(family)}", place)
    # A summary's `posterior` names its family, and can serve as a prior.
    read = _from_keys(family, {key: value for key, value in prior.items() if key != "family"}, place)
    if prior.get("family", read.family) != read.family:
        raise ModelError(f"this prior's family is {read.family}, not {shown(prior['family'])}", (*place, "family"))
    return read


def _from_keys(family: AnyFamily, prior: Mapping[Any, object], place: Place) -> Law:
    if "mixture" in prior:
        _check_keys(family, prior, ("mixture",), place, optional=("weights",))
        return _mixture(family, prior, place)
    if "values" in prior:
        _check_keys(family, prior, ("values",), place, optional=("weights",))
        return _fitting(family, _discrete(prior["values"], prior.get("weights"), place), place)
    if "quantiles" in prior:
        _check_keys(family, prior, ("quantiles",), place)
        return _from_quantiles(family, prior["quantiles"], (*place, "quantiles"))
    law: type[Law] = family.conjugate
    _check_keys(family, prior, law.keys, place)
    parameters = [parameter(prior[key], (*place, key), signed=key in law.signed) for key in law.keys]
    try:
        return law(*np.broadcast_arrays(*parameters))
    except ValueError:
        raise ModelError("the shapes of the prior's parameters do not match", place) from None


def _discrete(values: object, weights: object, place: Place) -> Discrete:
    given = items(values, (*place, "values"), MOST_VALUES)
    points = floats([number(value, (*place, "values", index)) for index, value in enumerate(given)])
    return Discrete(Point(points), _log_weights(weights, len(given), place))


def _log_weights(weights: object, count: int, place: Place) -> Floats:
    """Equal, if there are none."""
    place = (*place, "weights")
    given = [1] * count if weights is None else items(weights, place, MOST_VALUES)
    if len(given) != count:
        raise ModelError(f"weights must have {count} items, one for each choice, not {len(given)}", place)
    numbers = floats([number(weight, (*place, index)) for index, weight in enumerate(given)])
    if (numbers < 0).any():
        index = int(np.argmax(numbers < 0))
        raise ModelError(f"weights[{index}] must not be negative, but is {numbers[index]:g}", (*place, index))
    if not numbers.any():
        raise ModelError("at least one of the weights must be positive", place)
    return normalised(np.log(numbers))


def _joined(parts: Sequence[Law], log_weights: Floats, place: Place) -> Weighted[Law]:
    """One flat mixture of laws of one family, or of mixtures of them."""
    mixtures = [part if isinstance(part, Weighted) else _alone(part) for part in parts]
    if sum(mixture.log_weights.shape[-1] for mixture in mixtures) > MOST_COMPONENTS:
        raise ModelError(f"a mixture can have at most {MOST_COMPONENTS} components in all", place)
    streams = np.broadcast_shapes(*(mixture.streams for mixture in mixtures))
    columns = [
        [np.broadcast_to(column, (*streams, mixture.log_weights.shape[-1])) for column in _columns(mixture, share)]
        for mixture, share in zip(mixtures, log_weights, strict=True)
    ]
    *parameters, shares = (np.concatenate(pieces, axis=-1) for pieces in zip(*columns, strict=True))
    return Weighted(type(mixtures[0].components)(*parameters), shares)


def _alone(law: Law) -> Weighted[Law]:
    return Weighted(law.mapped(lambda values: values[..., None]), np.zeros(1))


def _columns(mixture: Weighted[Law], log_share: float) -> list[Floats]:
    return [*mixture.components.parameters.values(), mixture.log_weights + log_share]


def _mixture(family: AnyFamily, prior: Mapping[Any, object], place: Place) -> Law:
    inside = (*place, "mixture")
    if inside.count("mixture") > MOST_NESTING:
        raise ModelError(f"mixtures can be nested at most {MOST_NESTING} deep", inside)
    parts = []
    for index, given in enumerate(items(prior["mixture"], inside, MOST_COMPONENTS)):
        part = read_prior(family, given, (*inside, index))
        if isinstance(part, Discrete):
            raise ModelError("a mixture's components must be conjugate priors, not discrete ones", (*inside, index))
        if not part.proper.all():
            raise ModelError(f"this prior is improper for {family.title}, so it cannot be mixed", (*inside, index))
        parts.append(part)
    return _joined(parts, _log_weights(prior.get("weights"), len(parts), place), inside)


def _from_quantiles(family: AnyFamily, quantiles: object, place: Place) -> Law:
    if not isinstance(family, SimpleFamily):
        raise ModelError(f"two quantiles cannot set this model's prior; {_choices(family)}", place)
    if not isinstance(quantiles, Mapping) or len(quantiles) != 2:
        raise ModelError("quantiles must map two probabilities to their values, as in {0.5: 0.3, 0.9: 0.5}", place)
    pairs = sorted((_probability(key, place), number(value, (*place, str(key)))) for key, value in quantiles.items())
    probabilities, values = floats(pairs).T
    start, end = family.conjugate.support
    if not (start < values.min() and values.max() < end):
        raise ModelError(f"a {family.quantities[0]}'s quantiles must lie strictly between {start:g} and {end:g}", place)
    if probabilities[0] == probabilities[1] or values[0] >= values[1]:
        spelled = " must be below ".join(f"the {chance:g} quantile ({value:g})" for chance, value in pairs)
        raise ModelError(f"the quantiles are crossed: {spelled}", place)
    law = family.from_quantiles(probabilities, values)
    if not (law.proper and np.allclose(law.tail(values, False), probabilities, rtol=1e-6, atol=0)):
        raise ModelError(f"the quantiles are too close together or too far apart for a {law.family} prior", place)
    return _fitting(family, law, place)


def _probability(key: object, place: Place) -> float:
    # JSON can only spell a key as text.
    try:
        probability = float(key) if isinstance(key, str | float) else np.nan
    except ValueError:
        probability = np.nan
    if not 0 < probability < 1:
        raise ModelError(f"a quantile's probability must be strictly between 0 and 1, not {shown(key)}", place)
    return probability


def _fitting(family: AnyFamily, law: Law, place: Place) -> Law:
    if isinstance(law, Discrete) and isinstance(family, SimpleFamily):
        start, end = family.conjugate.support
        values = law.components.value.ravel()
        for index in np.flatnonzero((values < start) | (values > end))[:1]:
            message = f"a {family.quantities[0]} must be from {start:g} to {end:g}, not {values[index]:g}"
            raise ModelError(message, (*place, "values", int(index)))
    elif type(law.components if isinstance(law, Weighted) else law) is not family.conjugate:
        raise ModelError(f"this {law.family} prior does not fit the model; {_choices(family)}", place)
    return law


def _check_keys(
    family: AnyFamily, prior: Mapping[Any, object], needed: Sequence[str], place: Place, optional: Sequence[str] = ()
) -> None:
    for key in prior:
        if key not in (*needed, *optional):
            raise ModelError(
                f"{shown(key)} does not fit this prior; {_choices(family)}{_hint(family, prior)}", (*place, str(key))
            )
    for key in needed:
        if key not in prior:
            raise ModelError(f"{key} is missing; {_choices(family)}{_hint(family, prior)}", (*place, key))


def _hint(family: AnyFamily, prior: Mapping[Any, object]) -> str:
    for other in FAMILIES:
        if other.name == family.name and other.known and set(other.conjugate.keys) == set(prior):
            return f". A prior with these keys needs {other.known}"
    return ""


def _choices(family: AnyFamily) -> str:
    simple = "{quantiles}, {values, weights}, " if isinstance(family, SimpleFamily) else ""
    conjugate = ", ".join(family.conjugate.keys)
    return f"{family.title} takes jeffreys, uniform, {{{conjugate}}}, {simple}or {{mixture, weights}}"
