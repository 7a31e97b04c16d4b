"""Computes mel-frequency cepstral coefficients, as librosa defines them."""

from functools import cache

import numpy as np

from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.core.ndarrays import Doubles, Floats, Integers
from domact_edge.features import fft
from domact_edge.features.config import MfccConfig

RANGE_DB = 80.0  # quieter bands are raised to this far under the loudest
FILTER_BLOCKS = 4  # each covers few bins, which saves multiplying by zeros
LINEAR_MELS = 15.0  # Slaney's scale is linear up to 1 kHz and logarithmic above
LOG_MEL_STEP = np.log(6.4) / 27


def _mel_to_hz(mel: Doubles) -> Doubles:
    ratio = np.where(
        mel < LINEAR_MELS, mel / LINEAR_MELS, np.exp(LOG_MEL_STEP * (mel - LINEAR_MELS))
    )
    return 1000 * ratio


def mel_filters(config: MfccConfig, lowest_hz: float = 0) -> Floats:
    """Return triangles of equal area, as (bins, mel bands). `lowest_hz` is under 1 kHz."""
    top_mel = LINEAR_MELS + np.log(SAMPLE_RATE_HZ / 2000) / LOG_MEL_STEP
    edges = _mel_to_hz(np.linspace(LINEAR_MELS * lowest_hz / 1000, top_mel, config.mel_bands + 2))
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(config.frame_samples, 1 / SAMPLE_RATE_HZ)[:, None]
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre))
    return np.asarray(np.maximum(triangles, 0) * 2 / (high - low), np.float32)


def cosine_transform(size: int) -> Floats:
    """Return the orthonormal DCT-II, as a matrix."""
    matrix = np.cos(np.pi / size * np.outer(np.arange(size), np.arange(size) + 0.5))
    return np.asarray(matrix / np.linalg.norm(matrix, axis=1, keepdims=True), np.float32)


class Mfcc:
    def __init__(self, config: MfccConfig, lowest_hz: float = 0) -> None:
        self._config = config
        self._hann = np.hanning(config.frame_samples + 1)[:-1].astype(np.float32)
        # For the squares of real and imaginary parts side by side, and to undo the FFT's scaling.
        filters = config.frame_samples * mel_filters(config, lowest_hz).repeat(2, axis=0)
        self._blocks = []
        for block in np.array_split(filters, FILTER_BLOCKS, axis=1):
            passed = np.flatnonzero(block.any(axis=1))
            bins = slice(passed.min(initial=len(block)), passed.max(initial=0) + 1)
            self._blocks.append((bins, block[bins].copy()))
        self._cosines = cosine_transform(config.mel_bands)[: config.coefficients]

    def __call__(self, samples: Floats) -> Floats:
        """Turn one channel of samples into (coefficients, frames)."""
        return self._cosines @ self.log_mel(samples).T

    def log_mel(self, samples: Floats) -> Floats:
        """Turn one channel of samples into (frames, mel bands), in decibels."""
        frames = frames_of(samples, self._config.frame_samples, self._config.hop_samples)
        parts = fft.rfft(np.einsum("ij,j->ij", frames, self._hann)).view(np.float32)
        np.square(parts, out=parts)
        mel = np.concatenate([parts[:, bins] @ block for bins, block in self._blocks], axis=1)
        decibels: Floats = np.float32(10 / np.log(10)) * np.log(np.maximum(mel, 1e-10))
        np.maximum(decibels, decibels.max() - RANGE_DB, out=decibels)
        return decibels


def frames_of(samples: Floats, length: int, hop: int) -> Floats:
    """Return a view of the overlapping frames."""
    samples, count = np.ascontiguousarray(samples), max((len(samples) - length) // hop + 1, 0)
    strides = hop * samples.itemsize, samples.itemsize
    return np.ndarray((count, length), samples.dtype, samples.data, strides=strides)


def pool(mfcc: Floats, steps: int) -> Floats:
    """Return the mean, standard deviation and mean change per frame in each of `steps` spans.

    (coefficients, frames) to (3, coefficients, steps).
    """
    step_of_frame, averaging = _spans(mfcc.shape[1], steps)
    mean = mfcc @ averaging
    changes = np.empty_like(mfcc)
    changes[:, 1:] = np.abs(mfcc[:, 1:] - mfcc[:, :-1])
    changes[:, 0] = changes[:, 1]
    deviation = np.sqrt((mfcc - mean[:, step_of_frame]) ** 2 @ averaging)
    return np.array([mean, deviation, changes @ averaging])


@cache
def _spans(frames: int, steps: int) -> tuple[Integers, Floats]:
    """Return the span of each frame, and the (frames, steps) matrix that averages each span."""
    sizes = np.diff(np.arange(steps + 1) * frames // steps)
    step_of_frame = np.repeat(np.arange(steps), sizes)
    return step_of_frame, (np.eye(steps)[step_of_frame] / sizes).astype(np.float32)
