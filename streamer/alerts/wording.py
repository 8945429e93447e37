"""Figures and hypotheses in the words that alerts and tables use."""

import math

from streamer.inference.hypothesis import Hypothesis
from streamer.times import DAY, HOUR, MILLISECOND, MINUTE, SECOND, YEAR


def figure(value: float | None, quantity: str, digits: int = 3) -> str:
    """
    >>> figure(0.05123, "proportion"), figure(12345.6, "mean"), figure(None, "rate")
    ('5.12%', '12,346', 'unknown')
    """
    if value is None or not math.isfinite(value):
        return "unknown"
    scaled, unit = (100 * value, "%") if quantity == "proportion" else (value, "")
    is_whole = 10 ** (digits - 1) <= abs(scaled) < 1e15
    return (f"{scaled:,.0f}" if is_whole else f"{scaled:,.{digits}g}") + unit


def span(lower: float | None, upper: float | None, quantity: str) -> tuple[str, int]:
    """An interval, with the number of digits that it takes to tell its ends apart."""
    if lower is None and upper is None:
        return "unknown", 3
    ends = {digits: (figure(lower, quantity, digits), figure(upper, quantity, digits)) for digits in range(3, 13)}
    digits = next((digits for digits, (low, high) in ends.items() if low != high), 3)
    return " to ".join(ends[digits]), digits


def claim(hypothesis: Hypothesis) -> str:
    """
    >>> claim(Hypothesis.parse("rate not between 2 and 5"))
    'outside 2 to 5'
    """
    lower, upper = (figure(limit, hypothesis.quantity, 12) for limit in (hypothesis.lower, hypothesis.upper))
    return {
        ">": f"above {lower}",
        "<": f"below {upper}",
        "between": f"between {lower} and {upper}",
        "not between": f"outside {lower} to {upper}",
        "!=": f"different from {lower}",
    }[hypothesis.form]


def rough_duration(duration: float) -> str:
    """To two digits, in one unit.

    >>> rough_duration(2592 * SECOND), rough_duration(90 * SECOND), rough_duration(5.25 * DAY)
    ('43m', '90s', '5.2d')
    """
    units = {"y": YEAR, "d": DAY, "h": HOUR, "m": MINUTE}
    fallback = ("s", SECOND) if duration >= SECOND else ("ms", MILLISECOND)
    name, unit = next(((name, unit) for name, unit in units.items() if duration >= 2 * unit), fallback)
    return f"{float(f'{duration / unit:.2g}'):,g}{name}"


def chance(probability: float | None) -> str:
    """Never rounds to certainty.

    >>> chance(0.99999), chance(0.425)
    ('over 99.9%', '42.5%')
    """
    if probability is None or math.isnan(probability):
        return "unknown"
    return "over 99.9%" if probability > 0.999 else "under 0.1%" if probability < 0.001 else f"{probability:.1%}"
