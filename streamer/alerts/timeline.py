"""What each stream knew at each step of a run of steps, with no work for the steps that had no events."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from streamer.arrays import Bools, Floats, Ints, firsts, lasts
from streamer.inference.statistics import Counts, Statistics


@dataclass(frozen=True)
class Ageing:
    """What the passing of steps does to statistics."""

    half_life_steps: float | None = None
    steps_per_exposure: float | None = None
    """Set where exposure is elapsed time. It is stored in steps, so that it stays exact and `per` can change."""

    @property
    def is_clocked(self) -> bool:
        return self.steps_per_exposure is not None

    def decay(self, steps: Ints) -> Floats | float:
        return 1.0 if self.half_life_steps is None else np.exp2(-steps / self.half_life_steps)

    def exposure(self, steps: Ints) -> Floats:
        """What that many steps add, each discounted to the end of the last."""
        if self.half_life_steps is None:
            return steps.astype(np.float64)
        log_decay = -math.log(2) / self.half_life_steps
        return np.asarray(np.expm1(steps * log_decay) / math.expm1(log_decay))

    def after_silence(self, statistics: Statistics, steps: Ints) -> Statistics:
        aged = statistics.scaled(self.decay(steps))
        return aged.merge(Counts(np.zeros(len(steps)), self.exposure(steps))) if self.is_clocked else aged

    def in_model_units(self, statistics: Statistics) -> Statistics:
        if self.steps_per_exposure is None:
            return statistics
        assert isinstance(statistics, Counts)
        return Counts(statistics.count, statistics.extent / self.steps_per_exposure)


@dataclass(frozen=True)
class Timeline:
    """The steps from `start` up to `end`, as rows in order of slot and step.

    A stream that is older than `start` begins with a row from before it, which carries in its statistics. Every
    other row is a step with events. A row stands for its stream until the next.
    """

    ageing: Ageing
    start: int
    end: int
    slot: Ints
    step: Ints
    news: Statistics
    """What the row adds."""
    is_blind: bool = False
    """Events are known to be missing, so these steps hold no evidence about a rate."""

    @classmethod
    def build(
        cls, ageing: Ageing, start: int, end: int, slot: Ints, step: Ints, news: Statistics, *, is_blind: bool = False
    ) -> Self:
        timeline = cls(ageing, start, end, slot, step, news, is_blind and ageing.is_clocked)
        if ageing.is_clocked:
            assert isinstance(news, Counts)
            is_new = step >= start
            # A stream's first step is no evidence, or every rare stream would be born with a huge rate.
            counts = ~timeline.is_first[is_new] & (not is_blind)
            elapsed = np.where(counts, np.diff(step, prepend=0)[is_new], 0)
            news[is_new] = Counts(news.count[is_new] * counts, ageing.exposure(elapsed))
        return timeline

    @cached_property
    def is_first(self) -> Bools:
        return firsts(self.slot)

    @cached_property
    def is_last(self) -> Bools:
        return lasts(self.slot)

    @cached_property
    def last_step(self) -> Ints:
        """The last step for which each row stands."""
        return np.where(self.is_last, self.end, np.roll(self.step, -1)) - 1

    @cached_property
    def totals(self) -> Statistics:
        """Each stream's statistics after each of its rows, by a scan that doubles its reach on every pass."""
        rows = np.arange(len(self.slot))
        rank = rows - np.maximum.accumulate(np.where(self.is_first, rows, 0))
        totals, reach = self.news[rows], 1
        while len(rows := rows[rank[rows] >= reach]):
            decay = self.ageing.decay(self.step[rows] - self.step[rows - reach])
            totals[rows] = totals[rows - reach].scaled(decay).merge(totals[rows])
            reach *= 2
        return totals

    def at(self, rows: Ints, steps: Ints) -> Statistics:
        """The statistics for the model at the end of steps for which those rows stand."""
        elapsed = steps - self.step[rows]
        if self.is_blind:
            return self.ageing.in_model_units(self.totals[rows].scaled(self.ageing.decay(elapsed)))
        return self.ageing.in_model_units(self.ageing.after_silence(self.totals[rows], elapsed))

    def rows_at(self, slots: Ints, steps: Ints) -> Ints:
        """The rows that stand for those streams at those steps."""
        if not len(slots):
            return slots
        dtype = [("slot", np.int64), ("step", np.int64)]
        wanted = np.rec.fromarrays([slots, steps], dtype=dtype)
        return np.searchsorted(np.rec.fromarrays([self.slot, self.step], dtype=dtype), wanted, side="right") - 1
