"""The one path from a window of samples to its features."""

from dataclasses import dataclass

import numpy as np

from domact_edge.audio.format import SAMPLE_RATE_HZ, WINDOW_SAMPLES
from domact_edge.audio.windows import loop
from domact_edge.core.ndarrays import Floats
from domact_edge.features.config import FeatureConfig
from domact_edge.features.levels import Levelled
from domact_edge.features.mfcc import Mfcc, pool
from domact_edge.features.scattering import Scattering

SHORT_PERIODS = (14_336, 30_720, 43_008, 61_440)  # quick to transform; just under 1 to 4 s
JOIN = SAMPLE_RATE_HZ // 20  # the samples that `loop` cross-fades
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
        self._short_scatterings: dict[int, Scattering] = {}

    def __call__(self, samples: Floats) -> Features:
        """Features of (microphones, WINDOW_SAMPLES), whatever its DC offset and gain."""
        return self.of_levelled(Levelled(samples))

    def of_levelled(self, sound: Levelled) -> Features:
        """Do the same for a window whose levels have been measured."""
        return Features(*self._scatter(sound), self._pooled_mfcc(sound), sound.level_dbfs)

    def scatter(self, samples: Floats) -> tuple[Floats, Floats]:
        """Return only S1 and S2, of the microphones that the configuration asks for."""
        return self._scatter(Levelled(samples))

    def pooled_mfcc(self, samples: Floats) -> Floats:
        """Return only the MFCCs."""
        return self._pooled_mfcc(Levelled(samples))

    def scatter_repeated(self, channel: Floats) -> tuple[Floats, Floats]:
        """Return S1 and S2 of a window in which a second or more of one channel is repeated.

        If the sound repeats after a whole number of frames then so does its scattering, and only
        one period needs transforming. A little of the sound's start is left out for that.
        """
        config = self.config.scattering
        periods = [each // config.hop_samples * config.hop_samples for each in SHORT_PERIODS]
        fitting = [each for each in periods if 0.7 * len(channel) < each <= len(channel) - JOIN]
        if not fitting:
            return self.scattering(loop(channel, WINDOW_SAMPLES)[None])
        if (period := fitting[-1]) not in self._short_scatterings:
            self._short_scatterings[period] = Scattering(config, period)
        looped = loop(channel[-period - JOIN :], period + JOIN)[JOIN:]
        s1, s2 = self._short_scatterings[period].of_period(looped[None])
        frames = np.arange(self.scattering.frames) % s1.shape[1]
        return s1[:, frames], s2[:, frames]

    def _scatter(self, sound: Levelled) -> tuple[Floats, Floats]:
        one = self.config.scattering.microphones == "one"
        return self.scattering(sound.one()[None] if one else sound.all())

    def _pooled_mfcc(self, sound: Levelled) -> Floats:
        # The mean is the same in any channel order, and costs one transform instead of four.
        return pool(self.mfcc(sound.mean()), self.config.mfcc.steps)
