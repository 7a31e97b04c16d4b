"""Reduces a spectrogram to the bands and steps in which sounds are taught and looked for."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from domact_edge.core.ndarrays import Floats
from domact_edge.features.spectrogram import BIN_HZ, FRAMES_PER_S

STEPS_PER_S = FRAMES_PER_S // 2
# One bin a band from 94 Hz to 3 kHz, where the pitch tells bells apart, and wider up to 7.5 kHz.
EDGES = np.concatenate([np.arange(3, 96), np.arange(96, 160, 2), np.arange(160, 241, 4)])
BANDS = len(EDGES) - 1
BAND_HZ = BIN_HZ[EDGES[:-1]]
LEAST_POWER = np.float32(1e-15)  # under the last bit of 24, so that silence has a logarithm
NEPERS_PER_DB = np.log(10).item() / 10
KEPT_S = 300
FLOOR_EVERY_S = 20


def neighbour_mean(width: int) -> Floats:
    """Return the matrix that replaces each band by the mean of so many around it."""
    is_near = np.abs(np.arange(BANDS) - np.arange(BANDS)[:, None]) <= width // 2
    return np.asarray(is_near / is_near.sum(axis=0), np.float32)


class Bands:
    """Serves one unbroken spectrogram."""

    def __init__(self) -> None:
        self._rest = np.empty((0, len(BIN_HZ)), np.float32)

    def push(self, power: Floats) -> Floats:
        """Take the next (frames, bins), and return the power in the (steps, BANDS) they fill."""
        power = np.concatenate([self._rest, power])
        whole = len(power) // 2 * 2
        self._rest = power[whole:]
        steps = power[:whole:2] + power[1:whole:2]
        return np.add.reduceat(steps, EDGES, axis=1)[:, :BANDS] + LEAST_POWER


@dataclass(frozen=True)
class Excerpt:
    """An unbroken stretch of sound to learn from."""

    power: Floats
    """(steps, BANDS)."""
    before: Floats | None = None
    """The same of what the stream held earlier, which shows the room without the sound."""
    before_s: float = 0.0
    """For how long the stream had been heard."""


class RecentSound:
    """Holds the last KEPT_S seconds of a stream's bands and its quietest spectrum, in memory."""

    def __init__(self) -> None:
        self.clear()
        self.heard_s = 0.0
        """How much it has been given in all. A live lesson notes this when it starts."""

    def clear(self) -> None:
        self._blocks: deque[Floats] = deque()
        self._kept = self._steps = 0
        self._quietest: Floats = np.full(BANDS, np.inf, np.float32)

    def add(self, power: Floats) -> None:
        self._blocks.append(np.log(power).astype(np.float16))
        self._kept += len(power)
        self.heard_s += len(power) / STEPS_PER_S
        while self._kept - len(self._blocks[0]) >= KEPT_S * STEPS_PER_S:
            self._kept -= len(self._blocks.popleft())
        self._steps += len(power)
        if self._steps % (FLOOR_EVERY_S * STEPS_PER_S) < len(power):
            levels = np.log(power.mean(axis=0))
            if levels.mean() < self._quietest.mean():
                self._quietest = levels

    def last(self, seconds: float) -> Excerpt:
        """Return a copy of the last seconds, or of as many as there are."""
        levels = np.concatenate([np.empty((0, BANDS), np.float32), *self._blocks])
        start = max(len(levels) - round(seconds * STEPS_PER_S), 0)
        quietest = np.tile(self._quietest, (2 * STEPS_PER_S * np.isfinite(self._quietest[0]), 1))
        before = np.exp(np.concatenate([quietest, levels[:start]]))
        before_s = (self._steps - len(levels) + start) / STEPS_PER_S
        return Excerpt(np.exp(levels[start:]), before, before_s)
