"""Filters and noise on the frequency grid of a scene, where all that is linear is mixed."""

from functools import cache

import numpy as np

from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.core.ndarrays import Floats
from domact_edge.features.fft import Spectrum

TRACK_SAMPLES = 172_800  # a window, after long enough for the room to fill with sound
HERTZ = np.fft.rfftfreq(TRACK_SAMPLES, 1 / SAMPLE_RATE_HZ).astype(np.float32).clip(1)
OCTAVES = np.log2(HERTZ / 1000)


def amplitude(decibels: float) -> np.float32:
    return np.float32(10 ** (decibels / 20))


def high_pass(corner_hz: float, order: int) -> Floats:
    return low_pass(corner_hz, -order)


def low_pass(corner_hz: float, order: int) -> Floats:
    """The gain of a Butterworth filter."""
    exponent = (OCTAVES - np.float32(np.log2(corner_hz / 1000))) * np.float32(2 * order)
    gain: Floats = 1 / np.sqrt(1 + np.exp2(exponent.clip(-60, 60)))
    return gain


def colouring(rng: np.random.Generator, ripple_db: float, tilt_db: float = 0) -> Floats:
    """A smooth random frequency response, plus a tilt per octave."""
    knots = np.linspace(-4.5, 3, rng.integers(5, 14))
    decibels = rng.normal(0, ripple_db, len(knots)) + tilt_db * knots
    return np.asarray(np.interp(OCTAVES, knots, 10 ** (decibels / 20)), np.float32)


def noise(rng: np.random.Generator, shape: Floats, channels: int) -> Spectrum:
    """Independent noises of unit power with the given spectral shape: (channels, bins)."""
    bank = _white_bank()
    white = [
        bank[at : at + len(HERTZ)] for at in rng.integers(len(bank) - len(HERTZ), size=channels)
    ]
    scale = np.float32(np.sqrt(TRACK_SAMPLES / 2 / np.mean(shape**2)))
    return np.asarray(np.stack(white) * (shape * scale), np.complex64)


@cache
def _white_bank() -> Spectrum:
    """Drawing fresh noise would be a third of the cost of a scene."""
    return np.random.default_rng(0).standard_normal(1 << 21, np.float32).view(np.complex64)
