"""Synthesizes a few minutes of a room, for trying domact without a microphone."""

from collections.abc import Callable, Iterator

import numpy as np

from domact_edge.audio.blocks import Block, Segmenter
from domact_edge.audio.format import SAMPLE_RATE_HZ, WINDOW_SAMPLES
from domact_edge.audio.windows import Window
from domact_edge.core.ndarrays import Doubles, Floats

WINDOWS_PER_SCENE = 5
SECONDS = np.arange(WINDOW_SAMPLES) / SAMPLE_RATE_HZ
HERTZ = np.fft.rfftfreq(WINDOW_SAMPLES, 1 / SAMPLE_RATE_HZ) + 1

Random = np.random.Generator


def _noise(rng: Random, low_hz: float, high_hz: float) -> Doubles:
    band = 1 / np.sqrt((1 + (low_hz / HERTZ) ** 4) * (1 + (HERTZ / high_hz) ** 2))
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(WINDOW_SAMPLES)) * band)
    return noise / float(noise.std())


def _convolve(signal: Doubles, response: Doubles) -> Doubles:
    spectrum = np.fft.rfft(signal) * np.fft.rfft(response, WINDOW_SAMPLES)
    return np.asarray(np.fft.irfft(spectrum))


def _strikes(rng: Random, per_second: float) -> Doubles:
    hit = rng.random(WINDOW_SAMPLES) < per_second / SAMPLE_RATE_HZ
    return hit * rng.lognormal(0, 0.5, WINDOW_SAMPLES)


def _typing(rng: Random) -> Doubles:
    presses = np.zeros(WINDOW_SAMPLES)
    at = np.cumsum(rng.uniform(0.09, 0.22, 80) + 0.6 * (rng.random(80) < 0.08)) * SAMPLE_RATE_HZ
    presses[at[at < WINDOW_SAMPLES].astype(int)] = 1
    presses *= rng.lognormal(0, 0.3, WINDOW_SAMPLES)
    keys = presses + 0.5 * np.roll(presses, SAMPLE_RATE_HZ // 14)  # down, and up again
    return 12 * _noise(rng, 500, 4_000) * _convolve(keys, np.exp(-SECONDS / 0.006))


def _frying(rng: Random) -> Doubles:
    crackles = _convolve(_strikes(rng, 150) ** 2, np.exp(-SECONDS / 0.0006))
    return 5 * _noise(rng, 2_500, 8_000) * (1 + 2 * crackles)


def _vacuuming(rng: Random) -> Doubles:
    sweep = np.sin(2 * np.pi * 0.4 * SECONDS)
    angle = 2 * np.pi * np.cumsum(330 + 1.5 * sweep) / SAMPLE_RATE_HZ
    whine = np.sin(angle) + 0.6 * np.sin(2 * angle) + 0.6 * np.sin(7 * angle)
    return np.asarray(60 * (_noise(rng, 200, 4_000) * (1 + 0.05 * sweep) + 0.6 * whine))


def _nobody(_rng: Random) -> Doubles:
    return np.zeros(WINDOW_SAMPLES)


SCENES: dict[str, Callable[[Random], Doubles]] = {
    "absence": _nobody,
    "working": _typing,
    "cooking": _frying,
    "vacuum_cleaner": _vacuuming,
}
"""By the activity that each imitates. The models are not told."""


def synthesize(scene: str, rng: Random, microphones: int = 4) -> Floats:
    """Return one window of a scene, as (WINDOW_SAMPLES, microphones)."""
    room = 0.03 * rng.standard_normal(4_000) * np.exp(-SECONDS[:4_000] / 0.05)
    room[0] = 1
    heard = _convolve(SCENES[scene](rng), room) + _noise(rng, 30, 120)
    hiss = 0.2 * rng.standard_normal((WINDOW_SAMPLES, microphones))
    return np.asarray(0.001 * (heard[:, None] + hiss), np.float32)


def demo_segments(hop_s: float, microphones: int = 4) -> Iterator[Block | Window]:
    rng = np.random.default_rng(0)
    segmenter = Segmenter(SAMPLE_RATE_HZ, microphones, hop_s)
    for scene in (*SCENES, "absence"):
        for _ in range(WINDOWS_PER_SCENE):
            yield from segmenter.segments(synthesize(scene, rng, microphones))


def demo_windows(hop_s: float, microphones: int = 4) -> Iterator[Window]:
    return (each for each in demo_segments(hop_s, microphones) if isinstance(each, Window))
