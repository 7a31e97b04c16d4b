"""Computes the two-order truncated scattering transform, averaged over microphones.

    S1 = mean over microphones of |x * psi1| * phi
    S2 = mean over microphones of ||x * psi1| * psi2| * phi

A wavelet passes a narrow band, and the modulus does not care where that band lies. So each band
is cut out of the spectrum and inverted at its own short length, instead of at the signal's.
"""

import math
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from domact_edge.audio.format import SAMPLE_RATE_HZ, WINDOW_SAMPLES
from domact_edge.core.ndarrays import Floats
from domact_edge.features import fft, filter_bank
from domact_edge.features.config import ScatteringConfig
from domact_edge.features.fft import LANES, Spectrum

PADDED_SAMPLES = 163_840  # 5 * 2**15: quick to transform, and a multiple of any sensible hop
FADE_IN = np.sin(np.linspace(0, np.pi / 2, PADDED_SAMPLES - WINDOW_SAMPLES, dtype=np.float32))
SUPPORT_SIGMAS = 3.0  # kept on each side of a wavelet's centre

# A modulus is sampled at so many sigmas of its wavelet, plus so many hertz. These are the lowest
# rates at which aliasing leaves S1 and S2 safely within 2% of the full-length transform.
FIRST_ORDER_RATE = (3.4, 60.0)
SECOND_ORDER_RATE = (4.5, 6.0)

Number = TypeVar("Number", np.float32, np.complex64)


def _sampled_length(wavelet: filter_bank.Morlet, rate: tuple[float, float], period: int) -> int:
    sigmas, spare_hz = rate
    needed = (sigmas * wavelet.sigma_hz + spare_hz) * period / SAMPLE_RATE_HZ
    return 16 * fft.quick_length(math.ceil(needed / 16))


class _Passband:
    """One wavelet, applied to a spectrum and wrapped into `length` bins.

    Wrapping a spectrum is sampling its signal: the inverse holds exact values of x * psi.
    """

    def __init__(self, wavelet: filter_bank.Morlet, period: int, length: int, scale: float) -> None:
        """Sample the wavelet's gains. `scale` undoes the scaling of the transforms."""
        self.length, bin_hz = length, SAMPLE_RATE_HZ / period
        reach_hz = SUPPORT_SIGMAS * wavelet.sigma_hz
        # The lobe that a wide wavelet has below 0 Hz is a 40th of its peak, and is left out.
        first = max(round((wavelet.centre_hz - reach_hz) / bin_hz), 0)
        stop = round((wavelet.centre_hz + reach_hz) / bin_hz) + 1
        self.stop = max(min(stop, period // 2 + 1), first + length)
        self._pieces = []
        for start in range(first, self.stop, length):
            end = min(start + length, self.stop)
            gain = wavelet.response(np.arange(start, end, dtype=np.float64) * bin_hz)
            gain[np.abs(gain) < 1e-7] = 0  # denormal numbers are very slow
            # Real and imaginary parts are scaled as one float array: twice as fast as complex.
            parts = slice(2 * start, 2 * end)
            self._pieces.append((parts, np.repeat(scale * gain, 2).astype(np.float32)))

    def apply(self, source: Floats, target: Floats) -> None:
        """Filter one spectrum into another, both viewed as floats."""
        parts, gain = self._pieces[0]
        np.multiply(source[..., parts], gain, out=target)
        for parts, gain in self._pieces[1:]:
            target[..., : len(gain)] += source[..., parts] * gain


class Scattering:
    """Scatters a sound that repeats after `period` samples. By default that is a padded window."""

    def __init__(self, config: ScatteringConfig, period: int = PADDED_SAMPLES) -> None:
        self.frames = math.ceil(min(period, WINDOW_SAMPLES) / config.hop_samples)
        self._config, self._period, self._rfft = config, period, fft.LongRfft(period)
        bands = filter_bank.first_order(config)
        self._band_count = len(bands)
        self._batches = []
        for start in range(0, len(bands), LANES):  # so that one microphone fills the lanes too
            length = _sampled_length(bands[start], FIRST_ORDER_RATE, period)
            batch = bands[start : start + LANES]
            self._batches.append([_Passband(band, period, length, period**-0.5) for band in batch])
        modulations = filter_bank.second_order(config)
        lengths = [_sampled_length(wavelet, SECOND_ORDER_RATE, period) for wavelet in modulations]
        self._modulations = [
            _Passband(wavelet, period, length, length**0.5)
            for wavelet, length in zip(modulations, lengths, strict=True)
        ]
        self._parents = filter_bank.parent_counts(config)
        self._lowpass_sigma_bins = filter_bank.lowpass_sigma_hz(config) * period / SAMPLE_RATE_HZ
        self._lowpass_bins = math.ceil(6 * self._lowpass_sigma_bins)
        self._envelope_bins = max(self._lowpass_bins, *(each.stop for each in self._modulations))
        self._s1_lowpass = self._lowpass_matrix(fft.quick_length(2 * self._lowpass_bins))
        self._s1_lowpass *= np.float32(len(self._s1_lowpass) ** 0.5)
        self._s2_lowpasses = [self._lowpass_matrix(each.length) for each in self._modulations]

    def __call__(self, samples: Floats) -> tuple[Floats, Floats]:
        """Turn (microphones, WINDOW_SAMPLES) into S1 (bands, frames) and S2 (paths, frames)."""
        return self.of_period(extend_periodically(samples))

    def of_period(self, samples: Floats) -> tuple[Floats, Floats]:
        """Do the same for (microphones, period) samples, whose end runs on into their start."""
        spectrum = self._rfft(samples[0])[None] if len(samples) == 1 else fft.rfft(samples)
        envelopes = self._envelope_spectra(spectrum)
        slow = _mean_of_microphones(envelopes[..., : self._lowpass_bins])
        s1 = fft.irfft(slow, len(self._s1_lowpass)) @ self._s1_lowpass
        s2_by_modulation = []
        for modulation, parents, lowpass in zip(
            self._modulations, self._parents, self._s2_lowpasses, strict=True
        ):
            passed = np.empty((parents, len(samples), modulation.length), np.complex64)
            modulation.apply(envelopes[:parents].view(np.float32), passed.view(np.float32))
            s2_by_modulation.append(_mean_of_microphones(fft.ifft_modulus(passed)) @ lowpass)
        s2 = np.concatenate(s2_by_modulation)
        if (energy := self._config.svd_energy) is not None:
            s1, s2 = denoise(s1, energy), denoise(s2, energy)
        return np.maximum(s1, 0), np.maximum(s2, 0)

    def _envelope_spectra(self, spectrum: Spectrum) -> Spectrum:
        """Return the spectrum of |x * psi1| from 0 Hz: (bands, microphones, bins)."""
        microphones, source = len(spectrum), spectrum.view(np.float32)
        spectra = np.empty((self._band_count, microphones, self._envelope_bins), np.complex64)
        for index, batch in enumerate(self._batches):
            length = batch[0].length
            passed = np.empty((len(batch), microphones, length), np.complex64)
            for band, rows in zip(batch, passed.view(np.float32), strict=True):
                band.apply(source, rows)
            kept = min(self._envelope_bins, length // 2)
            target = spectra[index * LANES :][: len(batch)]
            heard = fft.rfft(fft.ifft_modulus(passed.reshape(-1, length)))
            target[..., :kept] = heard[:, :kept].reshape(len(batch), microphones, kept)
            target[..., kept:] = 0
        return spectra

    def _lowpass_matrix(self, length: int) -> Floats:
        """Return phi and the hop as one (length, frames) matrix, for `length` samples a period."""
        frame_at = np.arange(self.frames) * self._config.hop_samples / self._period
        apart = (np.arange(length)[:, None] / length - frame_at + 0.5) % 1 - 0.5
        sigma = 1 / (2 * math.pi * self._lowpass_sigma_bins)
        weights = filter_bank.gaussian(apart, sigma)
        weights[weights < 1e-7] = 0
        return np.asarray(weights / weights.sum(axis=0), np.float32)


def _mean_of_microphones(paths: NDArray[Number]) -> NDArray[Number]:
    """Turn (paths, microphones, n) into (paths, n)."""
    return paths[:, 0] if paths.shape[1] == 1 else paths.mean(axis=1)


def extend_periodically(samples: Floats) -> Floats:
    """Pad to PADDED_SAMPLES by fading the mirrored end into the mirrored start.

    A hard seam would be a click, heard in every quiet band of the first and last frames.
    """
    gap = PADDED_SAMPLES - WINDOW_SAMPLES
    bridge = samples[:, -2 : -gap - 2 : -1] * FADE_IN[::-1] + samples[:, gap:0:-1] * FADE_IN
    return np.concatenate([samples, bridge], axis=1)


def denoise(matrix: Floats, energy: float) -> Floats:
    """Return the sum of sigma u v' over the fewest singular values that hold `energy` of all."""
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    held = np.cumsum(values**2)
    rank = int(np.searchsorted(held, energy * held[-1])) + 1
    return np.asarray((left[:, :rank] * values[:rank]) @ right[:rank], np.float32)
