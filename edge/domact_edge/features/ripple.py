"""Measures a sound's fine colouring, which tells places apart even with one microphone."""

import numpy as np

from domact_edge.core.ndarrays import Floats

LOUD_QUANTILE = 0.9


def spectral_ripple(s1: Floats) -> Floats:
    """Return the steps in level from band to band when each is loud, scaled to a length of 1."""
    loud = np.sort(s1, axis=1)[:, int(LOUD_QUANTILE * s1.shape[1])]
    steps = np.tanh(2 * np.diff(np.log(loud + 1e-6)))  # a lone tone is the source, not the room
    return np.asarray(steps / (np.linalg.norm(steps) + 1e-9), np.float32)
