"""What a microphone and its electronics do to a scene."""

import numpy as np
import scipy.fft
import scipy.signal

from domact_edge.audio.format import WINDOW_SAMPLES
from domact_edge.core.ndarrays import Floats
from domact_edge.features.fft import Spectrum
from domact_training.simulation import codecs, spectra
from domact_training.simulation.library import loudness
from domact_training.simulation.spectra import amplitude
from domact_training.simulation.tracks import compress

GATE_FRAME = 320
LEAST_PEAK_DBFS = -84  # two steps of 16 bits


def noise_floor(rng: np.random.Generator, microphones: int) -> Spectrum:
    """The room's rumble, each microphone's own hiss, and at times mains hum. About unit power."""
    shape = spectra.colouring(rng, rng.uniform(0, 3), tilt_db=rng.uniform(-9, -2.5))
    shape *= spectra.high_pass(rng.uniform(20, 90), 1)
    rumble = spectra.noise(rng, shape, 1 + microphones)
    shared = spectra.low_pass(1500, 1)  # microphones close together hear the same long waves
    floor = rumble[0] * shared + rumble[1:] * np.sqrt(1 - shared**2)
    hiss = spectra.noise(rng, spectra.colouring(rng, rng.uniform(0, 1.5)), microphones)
    floor += hiss * amplitude(rng.uniform(-22, 0) if rng.random() < 0.8 else -40)
    if rng.random() < 0.15:
        mains_hz = rng.choice([50, 60]) * np.arange(1, 7)
        strengths = rng.random(6) * 0.6 ** np.arange(6) * amplitude(rng.uniform(-15, 0))
        floor[:, np.searchsorted(spectra.HERTZ, mains_hz)] += strengths * spectra.TRACK_SAMPLES / 2
    return np.asarray(floor, np.complex64)


def record(rng: np.random.Generator, heard: Spectrum, plain: bool, faults: float = 1) -> Floats:
    """Return a scene's spectrum as (microphones, WINDOW_SAMPLES) in full-scale units.

    `faults` multiplies the chances of a gate, dropouts and very low gain.
    """
    response = spectra.colouring(rng, rng.uniform(0, 1 if plain else 3))
    if plain:
        clean: Floats = scipy.fft.irfft(heard * response)[:, -WINDOW_SAMPLES:]
        return _at_peak(clean, rng.uniform(-35, -1))
    if rng.random() < 0.2:
        response *= spectra.high_pass(rng.uniform(50, 220), int(rng.integers(1, 3)))
    if rng.random() < 0.12:
        response *= spectra.low_pass(rng.choice([3_700, 5_500, 7_000, 7_500]), 24)
    samples: Floats = scipy.fft.irfft(heard * response)[:, -WINDOW_SAMPLES:]
    if rng.random() < 0.05:
        samples = _suppress_noise(rng, samples)
    if rng.random() < 0.08:  # automatic gain control
        settings = rng.uniform(0.2, 0.7), rng.uniform(0.2, 1.5), -20
        settled = np.hstack([samples[:, ::-1], samples]) / np.float32(loudness(samples[0]))
        samples = compress(settled, *settings)[:, WINDOW_SAMPLES:]
    if rng.random() < 0.04 * faults:
        samples = samples * _gate(rng, samples[0])
    if rng.random() < 0.02 * faults:
        samples = samples * _dropouts(rng)
    if rng.random() < 0.03 * faults:  # rounding to 16 bits does the damage
        return _at_peak(samples, rng.uniform(LEAST_PEAK_DBFS, -55))
    samples = _at_peak(samples, rng.uniform(-45, -1) if rng.random() < 0.96 else rng.uniform(0, 9))
    if len(samples) == 1 and rng.random() < 0.1:
        return codecs.through_codec(rng, samples[0])[None]
    return samples


def _at_peak(samples: Floats, peak_dbfs: float) -> Floats:
    gain = amplitude(peak_dbfs) / (np.abs(samples).max() + np.float32(1e-20))
    return np.asarray(np.clip(samples * gain, -1, 0.999))


def _suppress_noise(rng: np.random.Generator, samples: Floats) -> Floats:
    """Subtract the noise spectrum, as phones and cameras do."""
    frames = scipy.signal.stft(samples, nperseg=512)[2]
    power = np.abs(frames) ** 2 + 1e-20
    noise = np.quantile(power[..., ::4], 0.3, axis=-1, keepdims=True) * rng.uniform(1, 6)
    smoothed = scipy.signal.lfilter([0.4], [1, -0.6], power)
    gain = np.maximum(1 - noise / smoothed, amplitude(rng.uniform(-22, -6)))
    return np.asarray(scipy.signal.istft(frames * gain)[1][:, :WINDOW_SAMPLES], np.float32)


def _gate(rng: np.random.Generator, channel: Floats) -> Floats:
    """Return the gain of a noise gate, which gives digital zeros until the sound is loud enough."""
    power = (channel.reshape(-1, GATE_FRAME) ** 2).mean(axis=1)
    loud = power >= np.quantile(power, rng.uniform(0.5, 0.99))
    held = np.convolve(loud, np.ones(rng.integers(2, 25)))[: len(loud)] > 0
    return np.repeat(held, GATE_FRAME).astype(np.float32)


def _dropouts(rng: np.random.Generator) -> Floats:
    """Return a gain that is zero for a few stretches, of a lost packet up to some seconds."""
    gain, longest = np.ones(WINDOW_SAMPLES, np.float32), int(np.exp(rng.uniform(6, 11)))
    count = min(int(rng.integers(1, 12)), 120_000 // longest)
    for start in rng.integers(WINDOW_SAMPLES, size=count):
        gain[start : start + rng.integers(longest // 3, longest)] = 0
    return gain
