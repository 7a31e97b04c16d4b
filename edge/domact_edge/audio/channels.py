"""Which channels of a window are worth listening to."""

import numpy as np

from domact_edge.core.ndarrays import Floats

DEAD_POWER = 1e-14  # -140 dBFS: under the last bit of 24
OUTLIER_DB = 15.0  # microphones of one array agree within a few decibels
CHECKED_SAMPLES = 16_000


def working_channels(samples: Floats) -> list[int]:
    """Leave out channels that are constant, or far quieter or louder than most."""
    thinned = samples[:, :: max(1, samples.shape[1] // CHECKED_SAMPLES) | 1]
    power = (thinned - thinned[:, :1]).var(axis=1)
    alive = np.flatnonzero(power > DEAD_POWER)
    if len(alive) > 2:  # of two, there is no telling which is wrong
        decibels = 10 * np.log10(power[alive])
        typical = np.sort(decibels)[len(alive) // 2]
        alive = alive[np.abs(decibels - typical) <= OUTLIER_DB]
    return [int(channel) for channel in alive]
