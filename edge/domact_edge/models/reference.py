"""Makes a fixed sound. A bundle records its answers to it, so that a board can check its own."""

import numpy as np

from domact_edge.audio.format import SAMPLE_RATE_HZ, WINDOW_SAMPLES
from domact_edge.core.ndarrays import Floats

LEAST_SCORE = 1e-4
TOLERANCE_NEPERS = 0.35  # processors round differently, which moves an INT8 step here and there


def reference_sound() -> Floats:
    """Return (2, WINDOW_SAMPLES) of bursts of noise and a warble, over hiss."""
    seconds = np.arange(WINDOW_SAMPLES) / SAMPLE_RATE_HZ
    noise = np.random.RandomState(0).standard_normal((2, WINDOW_SAMPLES))  # this stream is frozen
    bursts = 0.05 + np.exp(-20 * (seconds % 0.7))
    warble = 0.1 * np.sin(2 * np.pi * 600 * seconds + 80 * np.sin(2 * np.pi * 3 * seconds))
    return np.asarray(0.1 * (noise * bursts + warble), np.float32)


def as_recorded(scores: Floats) -> list[float]:
    return [round(float(each), 3) for each in np.log(scores + LEAST_SCORE)]


def matches(scores: Floats, recorded: list[float]) -> bool:
    return bool(np.allclose(as_recorded(scores), recorded, rtol=0, atol=TOLERANCE_NEPERS))
