"""What the engine asks of a kind of alert."""

from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamer.alerts.timeline import Timeline
from streamer.arrays import Bools, Floats, Ints
from streamer.inference.statistics import Statistics

INACTIVE, PENDING, FIRING = range(3)
PHASE_NAMES = ("inactive", "pending", "firing")

Records: TypeAlias = NDArray[Any]
"""A structured array with a slot for each stream. Its fields' names are part of the stored format."""


class Transitions(NamedTuple):
    """In order of slot and step. Each stream fires and resolves in turn."""

    slot: Ints
    step: Ints
    """It is decided at the end of this step."""
    fires: Bools
    onset: Ints
    """The first step of the data that led to it."""
    statistics: Statistics
    """The data that its figures describe, in the model's units."""


class Rule(Protocol):
    """How steps are grouped into timelines must never change what a rule decides.

    A step that no timeline covers is no evidence. Where exposure is elapsed time, a timeline has every stream;
    otherwise it has those with events and those that are pending.
    """

    @property
    def state_dtype(self) -> np.dtype[Any]:
        """All zeros is the state of a new stream."""

    def advance(self, state: Records, timeline: Timeline) -> Transitions: ...

    def reset(self, state: Records) -> None:
        """Makes every stream inactive and forgets its evidence, but not what was learned about its noise."""

    def phases(self, state: Records) -> Ints:
        """Places in PHASE_NAMES."""

    def gist(self, state: Records) -> Floats:
        """All that `log_evidence` needs of each stream's state, as a copy."""

    def log_evidence(self, gist: Floats, statistics: Statistics) -> Floats:
        """For summaries: what the rule compares with its bar. `statistics` are the stream's, in the model's units."""
