"""Detects a taught steady sound by the spectrum that stays between other sounds."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np

from domact_edge.core.ndarrays import Floats
from domact_edge.sounds.bands import BANDS, STEPS_PER_S
from domact_edge.sounds.detection import Detection

SPAN = 4 * STEPS_PER_S
HOLD_S = 20.0


@dataclass(frozen=True)
class SteadySound:
    spectra: Floats
    """The logarithm of the power in (spectra, BANDS)."""


def lasting_spectrum(power: Floats) -> Floats:
    chunks = np.log(power.reshape(-1, 5, BANDS).mean(axis=1))
    return np.asarray(np.sort(chunks, axis=0)[:6].mean(axis=0))


def steady_sound(power: Floats) -> SteadySound:
    starts = np.linspace(0, len(power) - SPAN, 12).astype(int)
    return SteadySound(np.stack([lasting_spectrum(power[at : at + SPAN]) for at in starts]))


class SteadyDetector:
    """Serves one unbroken stream."""

    def __init__(self, sounds: Sequence[tuple[str, SteadySound]]) -> None:
        self._sounds = sounds
        self._tail = np.empty((0, BANDS), np.float32)

    def push(self, power: Floats, on: Container[str]) -> list[Detection]:
        self._tail = np.concatenate([self._tail, power])[-SPAN:]
        if len(self._tail) < SPAN:
            return []
        spectrum = lasting_spectrum(self._tail)
        return [
            Detection(name, 1 - misfit / 2, SPAN / STEPS_PER_S, HOLD_S)
            for name, sound in self._sounds
            if (misfit := float((spectrum - sound.spectra).std(axis=1).min()))
            < (0.8 if name in on else 0.5)
        ]
