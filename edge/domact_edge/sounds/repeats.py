"""Finds the short sound that comes again and again in a lesson."""

from collections.abc import Sequence

import numpy as np

from domact_edge.core.ndarrays import Floats
from domact_edge.sounds.short import ROWS_BEFORE, SPAN, ShortSound, patches, unit_vectors


def repeated_sound(recordings: Sequence[Floats]) -> tuple[ShortSound | None, int]:
    """Return the sound that most of the loud onsets share, and how often it came."""
    found = []
    for power in recordings:
        excess = np.maximum(power - 3 * np.quantile(power, 0.1, axis=0), 0)
        excess = np.pad(excess, ((2 * ROWS_BEFORE, SPAN), (0, 0)))
        levels = excess.sum(axis=1)
        loud = np.flatnonzero(levels > max(levels.max() / 10, 10 * np.quantile(power.sum(1), 0.1)))
        for start in loud[np.diff(loud, prepend=-SPAN - 1) > SPAN][:20]:
            patch = patches(excess)[start - 2 * ROWS_BEFORE]
            found.append(patch / patch.max())
    if not found:
        return None, 0
    vectors = unit_vectors(np.stack(found))
    alike = vectors @ vectors.T > 0.6
    chosen = np.stack(found)[alike[alike.sum(axis=1).argmax()]]
    return ShortSound(np.median(chosen, axis=0), 1.0), len(chosen)
