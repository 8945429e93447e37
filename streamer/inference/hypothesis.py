"""A claim about one quantity, as `when` spells it, and how much the data support it."""

import math
import re
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.special import expit, logit

from streamer.arrays import Floats
from streamer.inference.model import Model, S

Form = Literal[">", "<", "between", "not between", "!="]

_NUMBER = r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(%?)"
_ONE_LIMIT = re.compile(rf"(\w+)\s*(>|<|!=)\s*{_NUMBER}")
_TWO_LIMITS = re.compile(rf"(\w+) (between|not between) {_NUMBER} ?and {_NUMBER}")


@dataclass(frozen=True)
class Hypothesis:
    """`between` includes its ends. The forms with one limit hold it as both `lower` and `upper`.

    >>> Hypothesis.parse("proportion > 0.5%")
    Hypothesis(quantity='proportion', form='>', lower=0.005, upper=0.005, null_prior=0.5)
    """

    quantity: str
    form: Form
    lower: float
    upper: float
    null_prior: float = 0.5

    @classmethod
    def parse(cls, text: str, null_prior: float = 0.5) -> Self:
        words = " ".join(text.lower().split())
        match = _ONE_LIMIT.fullmatch(words) or _TWO_LIMITS.fullmatch(words)
        if not match:
            raise ValueError(
                f"{text!r} is not one of 'Q > x', 'Q < x', 'Q between x and y', 'Q not between x and y' and 'Q != x'"
            )
        quantity, form, *numbers = match.groups()
        limits = [_number(digits, sign) for digits, sign in zip(numbers[::2], numbers[1::2], strict=True)]
        if not all(map(math.isfinite, limits)):
            raise ValueError(f"a limit in {text!r} is too large")
        if len(limits) == 2 and limits[0] >= limits[1]:
            raise ValueError(f"the first limit in {text!r} must be below the second")
        return cls(quantity, form, limits[0], limits[-1], null_prior)  # type: ignore[arg-type]

    def check(self, model: Model[S]) -> None:
        """Raise ValueError, naming the cause, if the model cannot weigh this hypothesis."""
        if self.quantity not in model.quantities:
            raise ValueError(f"this model has no quantity {self.quantity!r}; use {' or '.join(model.quantities)}")
        for limit in (self.lower, self.upper):
            model.check_limit(self.quantity, limit, point_null=self.form == "!=")

    def probability(self, model: Model[S], statistics: S, at_upper: S | None = None) -> Floats:
        """The posterior probability, NaN where the posterior is improper.

        With `at_upper`, the upper limit is weighed on those statistics instead. Along data that push the posterior
        one way, the two ways to pair the first and the last statistics bound every probability in between.
        """
        other = statistics if at_upper is None else at_upper
        match self.form:
            case ">":
                return model.tail(statistics, self.quantity, ">", self.lower)
            case "<":
                return model.tail(other, self.quantity, "<", self.upper)
            case "!=":
                return expit(self.log_evidence(model, statistics, at_upper) - logit(self.null_prior))
        below = model.tail(statistics, self.quantity, "<", self.lower)
        above = model.tail(other, self.quantity, ">", self.upper)
        if self.form == "not between":
            return np.minimum(below + above, 1.0)
        # Subtracting within the smaller tail keeps a tiny probability's digits.
        from_lower = model.tail(statistics, self.quantity, ">", math.nextafter(self.lower, -math.inf))
        up_to_upper = model.tail(other, self.quantity, "<", math.nextafter(self.upper, math.inf))
        return np.maximum(np.where(below > above, from_lower - above, up_to_upper - below), 0.0)

    def log_evidence(self, model: Model[S], statistics: S, at_upper: S | None = None) -> Floats:
        """The log Bayes factor against the edge of the complement. `at_upper` is as in `probability`."""
        other = statistics if at_upper is None else at_upper
        match self.form:
            case ">":
                return model.log_evidence(statistics, self.quantity, ">", self.lower)
            case "<":
                return model.log_evidence(other, self.quantity, "<", self.upper)
            case "between":
                return np.minimum(
                    model.log_evidence(statistics, self.quantity, ">", self.lower),
                    model.log_evidence(other, self.quantity, "<", self.upper),
                )
            case "not between":
                below = model.log_evidence(statistics, self.quantity, "<", self.lower)
                above = model.log_evidence(other, self.quantity, ">", self.upper)
                return np.logaddexp(below, above) - math.log(2)
        factor = model.log_bayes_factor(statistics, self.quantity, self.lower)
        if at_upper is None:
            return factor
        other_factor = model.log_bayes_factor(other, self.quantity, self.upper)
        with np.errstate(divide="ignore", invalid="ignore"):
            share_below = np.log(model.tail(statistics, self.quantity, "<", math.nextafter(self.lower, math.inf)))
            share_above = np.log(model.tail(other, self.quantity, ">", self.upper))
            return np.logaddexp(factor + share_below, other_factor + share_above)


def _number(digits: str, percent_sign: str) -> float:
    # Rounding makes 0.7% the same float as 0.007, which matters at a discrete prior's values.
    return float(f"{float(digits) / 100:.15g}") if percent_sign else float(digits)
