"""Samples of streams' statistics over time, which can be thinned to fit any room."""

from dataclasses import dataclass

import numpy as np

from streamer.arrays import Ints
from streamer.inference.statistics import Statistics

MOST_FRAMES = 600
_OVERHEAD_BYTES = 1000
"""For a frame's own objects."""


@dataclass(frozen=True)
class Frame:
    time: int
    hashes: Ints
    """Of the streams' keys. The keys themselves would take room that no budget could bound."""
    statistics: Statistics


class Reel:
    def __init__(self, *, favours_recent: bool) -> None:
        self._favours_recent = favours_recent
        self.frames: list[Frame] = []
        self.size = 0
        """In bytes."""

    def add(self, frame: Frame, since: int | None) -> None:
        """Also forgets the frames before `since`."""
        if self.frames and np.array_equal(self.frames[-1].hashes, frame.hashes):
            frame = Frame(frame.time, self.frames[-1].hashes, frame.statistics)
        self.frames.append(frame)
        self.size += self._own_size(len(self.frames) - 1)
        while since is not None and self.frames[0].time < since:
            self._drop(0)
        if len(self.frames) > MOST_FRAMES:
            self.thin()

    def thin(self) -> None:
        """Drops the frame that leaves the least gap."""
        if len(self.frames) < 3:
            return self._drop(0)
        times = np.array([frame.time for frame in self.frames])
        gaps = (times[2:] - times[:-2]) / (np.sqrt(times[-1] - times[1:-1]) if self._favours_recent else 1)
        return self._drop(int(gaps.argmin()) + 1)

    def _drop(self, place: int) -> None:
        self.size -= self._own_size(place)
        del self.frames[place]

    def _own_size(self, place: int) -> int:
        frame = self.frames[place]
        neighbours = self.frames[max(place - 1, 0) : place] + self.frames[place + 1 : place + 2]
        is_shared = any(each.hashes is frame.hashes for each in neighbours)
        return _OVERHEAD_BYTES + frame.hashes.nbytes * (len(frame.statistics.columns) + (not is_shared))
