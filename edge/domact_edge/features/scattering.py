"""The two-order truncated scattering transform, averaged over microphones.

    S1 = mean over microphones of |x * psi1| * phi
    S2 = mean over microphones of ||x * psi1| * psi2| * phi

A wavelet passes a narrow band, and the modulus does not care where that band lies. So each band
is cut out of the spectrum and inverted at its own short length, instead of at the signal's.
"""

import math

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from domact_edge.audio.format import SAMPLE_RATE_HZ, WINDOW_SAMPLES
from domact_edge.features import filter_bank
from domact_edge.features.config import ScatteringConfig
from domact_edge.ndarrays import Floats

PADDED_SAMPLES = 163_840  # 5 * 2**15: quick to transform, and a multiple of any sensible hop
BIN_HZ = SAMPLE_RATE_HZ / PADDED_SAMPLES
SUPPORT_SIGMAS = 3.0  # kept on each side of a wavelet's centre
FFT_LANES = 4  # scipy.fft vectorises over this many rows, so this many bands share a length

# A modulus is sampled at so many sigmas of its wavelet, plus so many hertz. These are the lowest
# rates at which aliasing leaves S1 and S2 safely within 2% of the full-length transform.
FIRST_ORDER_RATE = (3.7, 80.0)
SECOND_ORDER_RATE = (3.2, 6.0)

Spectrum = NDArray[np.complex64]


def _sampled_length(wavelet: filter_bank.Morlet, rate: tuple[float, float]) -> int:
    sigmas, spare_hz = rate
    needed = (sigmas * wavelet.sigma_hz + spare_hz) / BIN_HZ
    return 16 * int(scipy.fft.next_fast_len(math.ceil(needed / 16), real=True))


class _Passband:
    """One wavelet, applied to a spectrum and wrapped into `length` bins.

    Wrapping a spectrum is sampling its signal: the inverse holds exact values of x * psi.
    """

    def __init__(
        self, wavelet: filter_bank.Morlet, length: int, scale: float, lowest_bin: int = 0
    ) -> None:
        """`scale` saves the transforms their own scaling. `lowest_bin` is the frequency, in bins,
        at which the spectra given to `apply` start.
        """
        self.length = length
        first, stop = _support(wavelet)
        first = max(first, lowest_bin)
        self.stop = max(min(stop, PADDED_SAMPLES // 2 + 1), first + length)
        self._pieces = []
        for start in range(first, self.stop, length):
            end = min(start + length, self.stop)
            gain = wavelet.response(np.arange(start, end, dtype=np.float64) * BIN_HZ)
            gain[np.abs(gain) < 1e-7] = 0  # denormal numbers are very slow
            # Real and imaginary parts are scaled as one float array: twice as fast as complex.
            parts = slice(2 * (start - lowest_bin), 2 * (end - lowest_bin))
            self._pieces.append((parts, np.repeat(scale * gain, 2).astype(np.float32)))

    def apply(self, spectrum: Spectrum, out: Spectrum) -> None:
        source, target = spectrum.view(np.float32), out.view(np.float32)
        parts, gain = self._pieces[0]
        np.multiply(source[..., parts], gain, out=target)
        for parts, gain in self._pieces[1:]:
            target[..., : len(gain)] += source[..., parts] * gain


def _support(wavelet: filter_bank.Morlet) -> tuple[int, int]:
    """The first bin that a wavelet passes, and the one after its last."""
    reach_hz = SUPPORT_SIGMAS * wavelet.sigma_hz
    low_hz = wavelet.centre_hz - reach_hz
    if low_hz < 0:  # a wavelet this wide has a small lobe at negative frequencies
        low_hz = -2 * wavelet.sigma_hz
    return round(low_hz / BIN_HZ), round((wavelet.centre_hz + reach_hz) / BIN_HZ) + 1


class Scattering:
    def __init__(self, config: ScatteringConfig) -> None:
        self.frames = math.ceil(WINDOW_SAMPLES / config.hop_samples)
        self._config = config
        bands = filter_bank.first_order(config)
        self._band_count = len(bands)
        self._batches = []
        for start in range(0, len(bands), FFT_LANES):
            length = _sampled_length(bands[start], FIRST_ORDER_RATE)
            scale = 1 / (length * PADDED_SAMPLES)
            batch = bands[start : start + FFT_LANES]
            self._batches.append([_Passband(band, length, scale) for band in batch])
        modulations = filter_bank.second_order(config)
        self._negative_bins = -_support(modulations[0])[0]
        self._modulations = [
            _Passband(wavelet, _sampled_length(wavelet, SECOND_ORDER_RATE), 1, -self._negative_bins)
            for wavelet in modulations
        ]
        self._parents = filter_bank.parent_counts(config)
        self._envelope_bins = max(modulation.stop for modulation in self._modulations)
        self._lowpass_bins = math.ceil(6 * filter_bank.lowpass_sigma_hz(config) / BIN_HZ)
        self._s1_lowpass = self._lowpass_matrix(scipy.fft.next_fast_len(2 * self._lowpass_bins))
        self._s2_lowpasses = [self._lowpass_matrix(each.length) for each in self._modulations]

    def __call__(self, samples: Floats) -> tuple[Floats, Floats]:
        """(microphones, WINDOW_SAMPLES) to S1 (bands, frames) and S2 (paths, frames)."""
        envelopes = self._envelope_spectra(scipy.fft.rfft(extend_periodically(samples)))
        zero = self._negative_bins
        slow = envelopes[..., zero : zero + self._lowpass_bins].mean(axis=1)
        s1 = scipy.fft.irfft(slow, len(self._s1_lowpass), norm="forward") @ self._s1_lowpass
        s2_by_modulation = []
        for modulation, parents, lowpass in zip(
            self._modulations, self._parents, self._s2_lowpasses, strict=True
        ):
            passed = np.empty((parents, len(samples), modulation.length), np.complex64)
            modulation.apply(envelopes[:parents], passed)
            s2_by_modulation.append(_modulus(passed).mean(axis=1) @ lowpass)
        s2 = np.concatenate(s2_by_modulation)
        if (energy := self._config.svd_energy) is not None:
            s1, s2 = denoise(s1, energy), denoise(s2, energy)
        return np.maximum(s1, 0), np.maximum(s2, 0)

    def _envelope_spectra(self, spectrum: Spectrum) -> Spectrum:
        """The spectrum of |x * psi1| around 0 Hz: (bands, microphones, bins)."""
        microphones, zero = len(spectrum), self._negative_bins
        spectra = np.zeros(
            (self._band_count, microphones, zero + self._envelope_bins), np.complex64
        )
        for index, batch in enumerate(self._batches):
            length = batch[0].length
            passed = np.empty((len(batch), microphones, length), np.complex64)
            for band, row in zip(batch, passed, strict=True):
                band.apply(spectrum, row)
            kept = min(self._envelope_bins, length // 2)
            rows = slice(index * FFT_LANES, (index + 1) * FFT_LANES)
            spectra[rows, :, zero : zero + kept] = scipy.fft.rfft(_modulus(passed))[..., :kept]
        np.conjugate(spectra[..., 2 * zero : zero : -1], out=spectra[..., :zero])
        return spectra

    def _lowpass_matrix(self, length: int) -> Floats:
        """phi and the hop as one (length, frames) matrix, for a period sampled `length` times."""
        frame_at = np.arange(self.frames) * self._config.hop_samples / PADDED_SAMPLES
        apart = (np.arange(length)[:, None] / length - frame_at + 0.5) % 1 - 0.5
        sigma = BIN_HZ / (2 * math.pi * filter_bank.lowpass_sigma_hz(self._config))
        weights = filter_bank.gaussian(apart, sigma)
        weights[weights < 1e-7] = 0
        return np.asarray(weights / weights.sum(axis=0), np.float32)


def _modulus(passed: Spectrum) -> Floats:
    modulus: Floats = np.abs(scipy.fft.ifft(passed, norm="forward", overwrite_x=True))
    return modulus


def extend_periodically(samples: Floats) -> Floats:
    """Pad to PADDED_SAMPLES by fading the mirrored end into the mirrored start.

    A hard seam would be a click, heard in every quiet band of the first and last frames.
    """
    gap = PADDED_SAMPLES - WINDOW_SAMPLES
    angle = np.linspace(0, np.pi / 2, gap, dtype=np.float32)
    bridge = samples[:, -2 : -gap - 2 : -1] * np.cos(angle) + samples[:, gap:0:-1] * np.sin(angle)
    return np.concatenate([samples, bridge], axis=1)


def denoise(matrix: Floats, energy: float) -> Floats:
    """The sum of sigma u v' over the fewest singular values that hold `energy` of the total."""
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    held = np.cumsum(values**2)
    rank = int(np.searchsorted(held, energy * held[-1])) + 1
    return np.asarray((left[:, :rank] * values[:rank]) @ right[:rank], np.float32)
