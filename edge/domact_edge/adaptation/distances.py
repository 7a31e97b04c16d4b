"""Measures how far apart spatial signatures are."""

from collections.abc import Sequence

import numpy as np

from domact_edge.core.ndarrays import Doubles, Floats
from domact_edge.features.signature import BANDS, PAIRS, Signature


class Distances:
    """Gives |a - b|^2 / (|a|^2 + |b|^2) over the pairs that both have; NaN if there are none."""

    def __init__(self, signatures: Sequence[Signature] | Signature) -> None:
        """Take the signatures to measure from."""
        self._parts, powers = _parts_and_powers(np.array(signatures, np.complex64))
        self._weights = np.concatenate([np.sign(powers), powers], axis=1).T

    def __call__(self, others: Signature) -> Doubles:
        """Return (others, signatures)."""
        parts, powers = _parts_and_powers(others)
        power = np.concatenate([powers, np.sign(powers)], axis=1) @ self._weights
        power[power == 0] = np.nan
        return np.asarray(1 - 2 * (parts @ self._parts.T) / power, float)


def _parts_and_powers(signatures: Signature) -> tuple[Floats, Floats]:
    parts = np.ascontiguousarray(signatures).reshape(-1, len(PAIRS), BANDS).view(np.float32)
    return parts.reshape(-1, 2 * len(PAIRS) * BANDS), (parts * parts).sum(axis=2)
