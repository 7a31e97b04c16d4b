"""Takes a room's steady noise out of a short stretch of sound, by spectral subtraction."""

import numpy as np

from domact_edge.core.ndarrays import Floats
from domact_edge.features import fft
from domact_edge.features.mfcc import frames_of
from domact_edge.features.spectrogram import FRAME_SAMPLES, HANN

HOP = FRAME_SAMPLES // 2
ROOT_HANN = np.sqrt(HANN)
NOISE_QUANTILE, OVER_SUBTRACTION, LEAST_GAIN = 0.15, 6, 0.03


def denoised(samples: Floats) -> Floats:
    """Return the samples without their noise, less HOP at each end. Give a multiple of HOP."""
    spectra = fft.rfft(frames_of(samples, FRAME_SAMPLES, HOP) * ROOT_HANN)
    padded = np.pad(np.abs(spectra) ** 2, ((0, 0), (2, 2)), "edge")
    power = np.sum([padded[:, shift:][:, : spectra.shape[1]] for shift in range(5)], axis=0)
    noise = np.sort(power, axis=0)[int(NOISE_QUANTILE * len(power))]
    spectra *= np.maximum(1 - OVER_SUBTRACTION * noise / (power + 1e-30), LEAST_GAIN)
    frames = fft.irfft(spectra, FRAME_SAMPLES) * ROOT_HANN
    return np.asarray((frames[1:, :HOP] + frames[:-1, HOP:]).ravel())
