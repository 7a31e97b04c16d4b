"""Notices when a second sounds unlike any of the last minute."""

import numpy as np

from domact_edge.core.ndarrays import Floats

EDGES = np.array(sorted({round(3 * (256 / 3) ** (k / 24)) for k in range(24)}))  # spectrogram bins
REMEMBERED = 60  # seconds
LEAST_POWER = np.float32(1e-13)
DEPTH = 1e-7  # of the loudest band; a codec or a gate leaves anything under that to chance
# Chosen on simulated days, to notice four changes of activity in five at one alert in 45 s.
STEADY_DB = 1.0
NOVEL_ABOVE = 1.5  # times the usual distance, which is at least STEADY_DB
ADAPTING = 1 / 20  # of the usual distance, each second
FARTHEST_DB = 15.0  # so that one bang does not deafen it


class Novelty:
    """Measures each second's distance to its nearest neighbour, in band levels, at any gain."""

    def __init__(self) -> None:
        self._levels = np.full((REMEMBERED, len(EDGES)), 1e3, np.float32)
        self._seconds = 0
        self._usual_db = STEADY_DB

    def is_novel(self, power: Floats) -> bool:
        """Take a second's (frames, bins), and return whether it is new. The first one is."""
        bands = np.add.reduceat(power.sum(axis=0), EDGES)
        levels = np.log10(bands + (DEPTH * bands.max() + LEAST_POWER))
        apart = self._levels - levels
        nearest = float(np.einsum("ij,ij->i", apart, apart).min())
        distance_db = min(10 * (nearest / len(EDGES)) ** 0.5, FARTHEST_DB)
        self._levels[self._seconds % REMEMBERED] = levels
        self._seconds += 1
        novel = distance_db > NOVEL_ABOVE * (STEADY_DB + self._usual_db)
        self._usual_db += ADAPTING * (distance_db - self._usual_db)
        return novel
