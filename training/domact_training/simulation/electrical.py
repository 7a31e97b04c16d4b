"""Noise that a microphone's wiring and nearby electronics add: hum, whine, hiss and ticks."""

import numpy as np
import scipy.fft

from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.features.fft import Spectrum
from domact_training.simulation import spectra
from domact_training.simulation.library import pick
from domact_training.simulation.spectra import HERTZ, TRACK_SAMPLES

SECONDS = np.arange(TRACK_SAMPLES) / SAMPLE_RATE_HZ


def interference(rng: np.random.Generator) -> Spectrum:
    """Return the spectrum of one random artefact, with a power of 1."""
    spectrum = pick(rng, (_hum, _tones, _whine, _hiss, _ticks), (5, 2, 1, 1.5, 0.7))(rng)
    power = 2 * np.vdot(spectrum, spectrum).real / TRACK_SAMPLES**2
    return np.asarray(spectrum / np.sqrt(power), np.complex64)


def _hum(rng: np.random.Generator) -> Spectrum:
    """Return anything from a pure mains tone to a dimmer's buzz."""
    fundamental_hz = rng.choice([50, 60, 50, 60, 100, 120]) + rng.normal(0, 0.05)
    orders = np.arange(1, 1 + int(np.exp(rng.uniform(0, np.log(64)))))
    strengths = orders ** -rng.uniform(0.2, 2) * rng.lognormal(0, rng.uniform(0, 0.9), len(orders))
    if rng.random() < 0.3:
        strengths[1::2] *= 0.1
    return _lines(rng, fundamental_hz * orders, strengths)


def _tones(rng: np.random.Generator) -> Spectrum:
    """Return a few unrelated tones, or the comb that a USB bus or a power supply makes."""
    hertz = np.exp(rng.uniform(np.log(80), np.log(7_900), rng.integers(1, 4)))
    if rng.random() < 0.3:
        hertz = pick(rng, (1_000, hertz[0])) * np.arange(1, 8)
    hertz = hertz[hertz < HERTZ[-1]]
    return _lines(rng, hertz, rng.lognormal(0, 0.8, len(hertz)))


def _lines(rng: np.random.Generator, hertz: np.ndarray, strengths: np.ndarray) -> Spectrum:
    spectrum = np.zeros(len(HERTZ), np.complex64)
    phases = rng.uniform(0, 2 * np.pi * rng.integers(2), len(hertz))
    spectrum[np.searchsorted(HERTZ, hertz)] = strengths * np.exp(1j * phases)
    return spectrum


def _whine(rng: np.random.Generator) -> Spectrum:
    """Return a tone that drifts, and at times beeps."""
    drift = 1 + rng.uniform(0, 0.03) * np.sin(SECONDS * rng.uniform(0.1, 3))
    tone = np.sin(np.cumsum(drift) * (2 * np.pi * rng.uniform(300, 7_000) / SAMPLE_RATE_HZ))
    if rng.random() < 0.4:
        tone *= (SECONDS / rng.uniform(0.3, 4)) % 1 < rng.uniform(0.1, 0.6)
    return np.asarray(scipy.fft.rfft(tone.astype(np.float32)))


def _hiss(rng: np.random.Generator) -> Spectrum:
    shape = spectra.colouring(rng, rng.uniform(0, 0.7), tilt_db=rng.uniform(-4, 1))
    return np.asarray(spectra.noise(rng, shape, 1)[0])


def _ticks(rng: np.random.Generator) -> Spectrum:
    """Return single-sample clicks, from a bad clock or a loose contact. They have no room sound."""
    gaps = rng.exponential(1, 600) if rng.random() < 0.4 else np.ones(600)
    at = np.cumsum(gaps * np.exp(rng.uniform(np.log(0.02), np.log(4))))
    clicks = np.zeros(TRACK_SAMPLES, np.float32)
    clicks[(at[at < SECONDS[-1]] * SAMPLE_RATE_HZ).astype(int)] = 1
    clicks[rng.integers(TRACK_SAMPLES)] = 1
    return np.asarray(scipy.fft.rfft(clicks))
