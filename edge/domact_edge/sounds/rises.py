"""Notices when some part of the spectrum rises over what the room has lately been."""

from enum import IntEnum

import numpy as np

from domact_edge.core.ndarrays import Floats
from domact_edge.sounds.bands import BAND_HZ, LEAST_POWER, STEPS_PER_S

ZONE_EDGES_HZ = [0, 400, 800, 1400, 2200, 3400, 5000, 8000]
ZONES = np.eye(len(ZONE_EDGES_HZ) - 1, dtype=np.float32)[np.digitize(BAND_HZ, ZONE_EDGES_HZ) - 1]
OVER_THE_USUAL = 8.0  # in power
NEW_OVER_THE_LOUDEST, STARTLING_OVER_THE_LOUDEST = 1.5, 20.0
MEMORY_S = 8.0


class Rise(IntEnum):
    NONE = 0
    FAMILIAR = 1
    """It is no louder than other sounds of late."""
    NEW = 2
    STARTLING = 3


class Rises:
    """Serves one unbroken stream, and takes it that silence came before."""

    def __init__(self) -> None:
        self._usual = self._loudest = np.full(ZONES.shape[1], LEAST_POWER)

    def push(self, power: Floats) -> Rise:
        """Return how far the next (steps, BANDS) rise, in the zone where they rise most."""
        zones = power @ ZONES
        peaks = zones.max(axis=0)
        rise = Rise.NONE
        if (peaks > OVER_THE_USUAL * self._usual).any():
            over = (peaks / self._loudest).max()
            rise = Rise(
                1 + int(over > NEW_OVER_THE_LOUDEST) + int(over > STARTLING_OVER_THE_LOUDEST)
            )
        share = len(power) / STEPS_PER_S / MEMORY_S
        self._usual = self._usual * (1 - share) + zones.sum(axis=0) * (share / len(power))
        self._loudest = np.maximum(self._loudest * (1 - share), peaks)
        return rise
