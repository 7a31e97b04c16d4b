"""Mel-frequency cepstral coefficients, as librosa defines them."""

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.features.config import MfccConfig
from domact_edge.ndarrays import Doubles, Floats

RANGE_DB = 80.0  # quieter bands are raised to this far under the loudest
LINEAR_MELS = 15.0  # Slaney's scale is linear up to 1 kHz and logarithmic above
LOG_MEL_STEP = np.log(6.4) / 27


def _mel_to_hz(mel: Doubles) -> Doubles:
    ratio = np.where(
        mel < LINEAR_MELS, mel / LINEAR_MELS, np.exp(LOG_MEL_STEP * (mel - LINEAR_MELS))
    )
    return 1000 * ratio


def mel_filters(config: MfccConfig, lowest_hz: float = 0) -> Floats:
    """Triangles of equal area: (bins, mel bands). `lowest_hz` is under 1 kHz."""
    top_mel = LINEAR_MELS + np.log(SAMPLE_RATE_HZ / 2000) / LOG_MEL_STEP
    edges = _mel_to_hz(np.linspace(LINEAR_MELS * lowest_hz / 1000, top_mel, config.mel_bands + 2))
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(config.frame_samples, 1 / SAMPLE_RATE_HZ)[:, None]
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre))
    return np.asarray(np.maximum(triangles, 0) * 2 / (high - low), np.float32)


class Mfcc:
    def __init__(self, config: MfccConfig, lowest_hz: float = 0) -> None:
        self._config = config
        self._hann = np.hanning(config.frame_samples + 1)[:-1].astype(np.float32)
        self._filters = mel_filters(config, lowest_hz)

    def __call__(self, samples: Floats) -> Floats:
        """One channel of samples to (coefficients, frames)."""
        cepstrum: Floats = scipy.fft.dct(self.log_mel(samples), norm="ortho")
        return cepstrum[:, : self._config.coefficients].T

    def log_mel(self, samples: Floats) -> Floats:
        """One channel of samples to (frames, mel bands), in decibels."""
        config = self._config
        frames = sliding_window_view(samples, config.frame_samples)[:: config.hop_samples]
        magnitude = np.abs(scipy.fft.rfft(frames * self._hann))
        mel = np.square(magnitude, out=magnitude) @ self._filters
        decibels: Floats = 10 * np.log10(np.maximum(mel, 1e-10))
        return np.maximum(decibels, decibels.max() - RANGE_DB, out=decibels)


def pool(mfcc: Floats, steps: int) -> Floats:
    """Mean, standard deviation and mean change per frame within each of `steps` spans.

    (coefficients, frames) to (3, coefficients, steps).
    """
    starts = np.arange(steps) * mfcc.shape[1] // steps
    sizes = np.diff(starts, append=mfcc.shape[1])
    mean = np.add.reduceat(mfcc, starts, axis=1) / sizes
    squares = np.add.reduceat((mfcc - np.repeat(mean, sizes, axis=1)) ** 2, starts, axis=1)
    changes = np.add.reduceat(np.abs(np.diff(mfcc, prepend=mfcc[:, 1:2])), starts, axis=1)
    return np.stack([mean, np.sqrt(squares / sizes), changes / sizes]).astype(np.float32)
