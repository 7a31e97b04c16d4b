"""Computes the power spectrogram of a stream, block by block."""

import numpy as np

from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.core.ndarrays import Floats
from domact_edge.features import fft
from domact_edge.features.mfcc import frames_of

FRAME_SAMPLES, HOP_SAMPLES = 512, 320
FRAMES_PER_S = SAMPLE_RATE_HZ // HOP_SAMPLES
BIN_HZ = np.fft.rfftfreq(FRAME_SAMPLES, 1 / SAMPLE_RATE_HZ)
HANN = np.hanning(FRAME_SAMPLES + 1)[:-1].astype(np.float32)


class Spectrogram:
    """Serves one unbroken channel. A DC offset stays within the lowest two bins."""

    def __init__(self) -> None:
        self._rest = np.empty(0, np.float32)

    def push(self, samples: Floats) -> Floats:
        """Take the next samples, and return the (frames, bins) that they complete."""
        samples = np.concatenate([self._rest, samples])
        frames = frames_of(samples, FRAME_SAMPLES, HOP_SAMPLES)
        self._rest = samples[len(frames) * HOP_SAMPLES :]
        parts = fft.rfft(frames * HANN).view(np.float32)
        np.square(parts, out=parts)
        return parts[:, ::2] + parts[:, 1::2]
