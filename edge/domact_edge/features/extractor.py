"""The one path from a window of samples to its features."""

from dataclasses import dataclass

import numpy as np

from domact_edge.core.ndarrays import Floats
from domact_edge.features.config import FeatureConfig
from domact_edge.features.mfcc import Mfcc, pool
from domact_edge.features.scattering import Scattering

SILENCE_POWER = 1e-20
SCRATCH_BYTES = 16 << 20


@dataclass(frozen=True)
class Features:
    s1: Floats
    """(bands, frames), highest band first."""
    s2: Floats
    """(paths, frames)."""
    mfcc: Floats
    """(3, coefficients, steps): see `mfcc.pool`."""
    level_dbfs: float


class FeatureExtractor:
    def __init__(self, config: FeatureConfig) -> None:
        # Freeing one large block teaches glibc to keep that much heap. Otherwise it hands the
        # scratch arrays back after every window, and faulting them in again doubles the time.
        np.empty(SCRATCH_BYTES, np.uint8)
        self.config = config
        self.scattering = Scattering(config.scattering)
        self.mfcc = Mfcc(config.mfcc)

    def __call__(self, samples: Floats) -> Features:
        """Features of (microphones, WINDOW_SAMPLES), whatever its DC offset and gain."""
        signal, level_dbfs = levelled(samples)
        return Features(*self.scatter(signal), self.pooled_mfcc(signal), level_dbfs)

    def scatter(self, signal: Floats) -> tuple[Floats, Floats]:
        """Return S1 and S2 of the microphones that the configuration asks for."""
        if self.config.scattering.microphones == "one":
            signal = signal[median_microphone(signal)][None]
        return self.scattering(signal)

    def pooled_mfcc(self, signal: Floats) -> Floats:
        # The mean is the same in any channel order, and costs one transform instead of four.
        mixed = np.full(len(signal), 1 / len(signal), np.float32) @ signal
        return pool(self.mfcc(mixed), self.config.mfcc.steps)


def median_microphone(signal: Floats) -> int:
    """Return the channel of median power, or the louder of the middle two.

    A covered microphone is quieter than the others and one that hums or crackles is louder, so the
    median is a healthy one, in whatever order the channels come.
    """
    powers = [np.vdot(channel, channel) for channel in signal]
    return int(np.argsort(powers)[len(signal) // 2])


def levelled(samples: Floats) -> tuple[Floats, float]:
    """The samples with no DC offset and a power of 1, and the level that they had."""
    signal = samples - samples.mean(axis=1, keepdims=True)
    power = max(float(np.vdot(signal, signal)) / signal.size, SILENCE_POWER)
    signal *= np.float32(power**-0.5)
    return signal, 10 * float(np.log10(power))
