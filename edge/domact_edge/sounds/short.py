"""Detects a taught short sound by its template: the second of bands that its examples share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from domact_edge.core.ndarrays import Floats
from domact_edge.sounds.bands import BANDS, STEPS_PER_S
from domact_edge.sounds.detection import Detection

ROWS, ROWS_BEFORE = 14, 2  # of two steps each; the first show that the sound was not yet there
SPAN = 2 * ROWS
LIKENESS = 0.75
HOLD_S = 2.0


@dataclass(frozen=True)
class ShortSound:
    template: Floats
    """The power in (ROWS, BANDS), with a peak of 1."""
    seconds: float


def patches(power: Floats) -> Floats:
    """Return the (starts, ROWS, BANDS) of every stretch as long as a template."""
    return sliding_window_view(power[1:] + power[:-1], (SPAN - 1, BANDS))[:, 0, ::2]


def unit_vectors(excess: Floats) -> Floats:
    """Return (..., ROWS, BANDS) compressed and flat, so that their product is a correlation."""
    flat = np.sqrt(np.sqrt(excess)).reshape(*excess.shape[:-2], -1)
    flat -= flat.mean(axis=-1, keepdims=True)
    return np.asarray(flat / (np.linalg.norm(flat, axis=-1, keepdims=True) + 1e-20))


class ShortDetector:
    """Serves one unbroken stream."""

    def __init__(self, sounds: Sequence[tuple[str, ShortSound]]) -> None:
        self._sounds = sounds
        self._templates = unit_vectors(np.stack([each.template for _, each in sounds]))
        self._tail = np.zeros((SPAN - 1, BANDS), np.float32)
        self._background = np.zeros(BANDS, np.float32)

    def push(self, power: Floats) -> list[Detection]:
        joined = np.concatenate([self._tail, power])
        self._tail = joined[1 - SPAN :]
        likeness = (
            unit_vectors(patches(np.maximum(joined - self._background, 0))) @ self._templates.T
        )
        self._background += (np.median(joined, axis=0) * 2 - self._background) / 8
        return [
            Detection(name, float(best), SPAN / STEPS_PER_S, sound.seconds + HOLD_S)
            for (name, sound), best in zip(self._sounds, likeness.max(axis=0), strict=True)
            if best >= LIKENESS
        ]
