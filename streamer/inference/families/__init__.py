"""One file for each likelihood and its conjugate prior. Listing a family here gives it configs and the law tests."""

from typing import Any

from streamer.inference.families import lognormal, normal, normal_known_mean, normal_known_sd, proportion, rate
from streamer.inference.families.base import Family

FAMILIES: tuple[type[Family[Any, Any]], ...] = (
    proportion.Proportion,
    rate.Rate,
    normal.NormalUnknown,
    normal_known_sd.NormalKnownSd,
    normal_known_mean.NormalKnownMean,
    lognormal.Lognormal,
)
