"""GrowthBook's sequential test with its defaults, at every look of a run.

A call to gbstats for each of millions of looks would take hours. So its interval is computed on arrays, and gbstats
itself confirms the look that decides and the one before it, or the last look if none decides.
"""

import numpy as np
from gbstats.frequentist.tests import SequentialConfig, SequentialTwoSidedTTest
from gbstats.models.statistics import ProportionStatistic, SampleMeanStatistic

DEFAULTS = SequentialConfig()
_RHO_SQUARED = (np.log(1 - 2 * np.log(DEFAULTS.alpha)) - 2 * np.log(DEFAULTS.alpha)) / (
    DEFAULTS.sequential_tuning_parameter
)


def first_decision(run):
    """(step, "better" or "worse") for the first treatment to be decided, or None. Higher is better."""
    totals = _totals(run)
    sides = _sides(run.model, *totals)
    decided = np.argwhere(sides)
    step, treatment = decided[0] if len(decided) else (len(sides) - 1, 0)
    for look in {step, max(step - 1, 0)}:
        arms = (_statistic(run.model, *(column[look, arm] for column in totals)) for arm in (0, treatment + 1))
        assert _asked(*arms) == sides[look, treatment], "the array form differs from gbstats"
    return (step, "better" if sides[step, treatment] > 0 else "worse") if len(decided) else None


def _totals(run):
    data = run.statistics
    if run.model == "normal":
        total = data.weight * data.mean
        return run.subjects.cumsum(axis=0), total.cumsum(axis=0), (data.squares + total * data.mean).cumsum(axis=0)
    return run.subjects.cumsum(axis=0), data.count.cumsum(axis=0), data.count.cumsum(axis=0)


@np.errstate(all="ignore")
def _sides(model, n, total, squares):
    mean = total / n
    variance = mean * (1 - mean) if model == "proportion" else np.where(n > 1, (squares - total * mean) / (n - 1), 0)
    lift = mean[:, 1:] / mean[:, :1] - 1
    noise = (variance[:, 1:] / n[:, 1:] + (1 + lift) ** 2 * variance[:, :1] / n[:, :1]) / mean[:, :1] ** 2
    information = (n[:, 1:] + n[:, :1]) * _RHO_SQUARED
    width = np.sqrt(noise * 2 * (1 + 1 / information) * np.log(np.sqrt(information + 1) / DEFAULTS.alpha))
    return np.where((variance[:, 1:] > 0) & (variance[:, :1] > 0) & (np.abs(lift) > width), np.sign(lift), 0)


def _statistic(model, n, total, squares):
    if model == "proportion":
        return ProportionStatistic(n=int(n), sum=float(total))
    return SampleMeanStatistic(n=int(n), sum=float(total), sum_squares=float(squares))


@np.errstate(over="ignore")
def _asked(control, treatment):
    lower, upper = SequentialTwoSidedTTest(control, treatment).compute_result().ci
    return int(lower > 0) - int(upper < 0)
