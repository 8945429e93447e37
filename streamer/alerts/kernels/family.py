"""What the kernels ask of a kind of data."""

from typing import Any, NamedTuple, Protocol, TypeAlias

Stream: TypeAlias = Any
"""One record of a rule's state. Writing to it writes to the array."""
Fields: TypeAlias = list[tuple[Any, ...]]
"""Part of a structured dtype."""
Row: TypeAlias = tuple[float, float, float]
"""A step's sufficient statistics in the order of their columns. Counts leave the last unused."""

ONSETS = 3
"""How many guesses at the onset each side keeps: for a slight, a clear and a gross change."""
ALTERNATIVES = 8
"""How many sizes of breach each side weighs."""


class Step(NamedTuple):
    """Any data as the detector sees them. Their level, total/weight, is what a limit is about."""

    weight: float
    total: float
    squares: float
    """Of measurements about their level."""


class Caution(NamedTuple):
    """How much a kind of alert allows for noise that a stream has not shown yet."""

    count_margin: float
    """Multiplies the surplus of counts."""
    birth_steps: float
    """A clock starts with the first event, so a bursty rate is born in a burst. This is how long that may last."""
    drift_steps: float
    """Up to this age, the slow drift of measurements cannot be told from a breach."""
    doubt_steps: float
    """Up to this age, the surplus of measurements is probably the lesser part of the real one."""
    skew_observations: float
    """Up to this many values, those that carry the variance may not have come."""
    outlier_weight: float
    """How many more times an outlier on the healthy side counts in the variance, for the larger ones still to come."""
    centre_retention: float
    """How much of the past the centre of a spread keeps at each step."""


class Family(Protocol):
    """A named tuple of settings. A `direction` is 1 for upward and −1 for downward."""

    def noise_fields(self) -> Fields:
        """What it keeps in a stream's state in order to learn."""

    def onset_fields(self, sides: int) -> Fields:
        """What it keeps in a stream's state for `gather`."""

    def read(self, stream: Stream, row: Row) -> Step: ...

    def learn(self, stream: Stream, step: Step) -> None:
        """Takes in whatever the family needs to know of the noise, beyond the surplus."""

    def pair_variance(self, stream: Stream, scale: int, weight: float, total: float) -> float:
        """The textbook variance of a unit of weight in the last two blocks at this scale. Called as a block closes."""

    def assumed_dispersion(self, stream: Stream, surplus: float) -> float:
        """The learned surplus, with allowances for what a young stream has not shown yet."""

    def unit_variance(self, stream: Stream) -> float:
        """What the dispersion multiplies, where the model does not fix it."""

    def log_ratio(
        self, stream: Stream, step: Step, limit: float, side: int, alternative: int, dispersion: float
    ) -> float:
        """The step's log evidence for one size of breach on one side, against the limit."""

    def tamed(self, stream: Stream, step: Step, limit: float, dispersion: float) -> Step:
        """The step without the pull of outliers."""

    def slack(self, stream: Stream, limit: float, direction: int, onset: int) -> float:
        """How far beyond the limit the data must stay, on average, for that guess at the onset to stand."""

    def evidence(self, stream: Stream, weight: float, total: float, level: float, dispersion: float) -> float:
        """The log likelihood ratio of the data's own level against `level`."""

    def gather(self, stream: Stream, side: int, onset: int, row: Row) -> None:
        """Adds the row to the statistics since an onset, before the step's weight is added."""

    def gathered(self, stream: Stream, side: int, onset: int) -> Row: ...
