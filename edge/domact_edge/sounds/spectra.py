"""Estimates the spectrum that lasts under other sounds, from each band's quietest moments."""

from dataclasses import dataclass

import numpy as np

from domact_edge.core.ndarrays import Floats
from domact_edge.sounds.bands import BANDS, EDGES, STEPS_PER_S

CHUNK_STEPS = 5
CHUNKS_PER_S = STEPS_PER_S // CHUNK_STEPS
BINS_A_BAND = np.diff(EDGES).astype(np.float32)


@dataclass(frozen=True)
class Scale:
    """The mean of each band's `quietest` chunks among the last `chunks`."""

    chunks: int
    quietest: int

    def __call__(self, levels: Floats) -> Floats:
        ranked = np.sort(levels[-self.chunks :], axis=0)[: self.quietest]
        return np.asarray(ranked.sum(axis=0) / len(ranked))


QUICK = Scale(8, 4)  # for a sound that starts alone
SLOW = Scale(40, 6)  # for one that shows only between words
LEAST = Scale(50, 1)  # other sounds only add, so a sound that is there is never missing from this


def chunk_levels(power: Floats) -> Floats:
    """Return the logarithm of the power a bin, in the whole (chunks, BANDS) of (steps, BANDS)."""
    whole = len(power) // CHUNK_STEPS * CHUNK_STEPS
    return np.asarray(
        np.log(power[:whole].reshape(-1, CHUNK_STEPS, BANDS).sum(axis=1) / BINS_A_BAND)
    )


def each_second(levels: Floats, scale: Scale) -> Floats:
    """Return the (seconds, BANDS) that a scale gives along some chunks."""
    ends = range(min(scale.chunks, len(levels)), len(levels) + 1, CHUNKS_PER_S)
    return np.stack([scale(levels[:end]) for end in ends])
