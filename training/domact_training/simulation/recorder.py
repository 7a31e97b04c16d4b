"""What a microphone and its electronics do to a scene."""

import io

import numpy as np
import scipy.fft
import soundfile

from domact_edge.audio.format import SAMPLE_RATE_HZ, WINDOW_SAMPLES
from domact_edge.core.ndarrays import Floats
from domact_edge.features.fft import Spectrum
from domact_training.simulation import spectra
from domact_training.simulation.library import loudness
from domact_training.simulation.spectra import amplitude
from domact_training.simulation.tracks import compress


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


def record(rng: np.random.Generator, heard: Spectrum, plain: bool) -> Floats:
    """A scene's spectrum as (microphones, WINDOW_SAMPLES) in full-scale units."""
    response = spectra.colouring(rng, rng.uniform(0, 1 if plain else 3))
    if plain:
        clean: Floats = scipy.fft.irfft(heard * response)[:, -WINDOW_SAMPLES:]
        return np.asarray(clean * (amplitude(rng.uniform(-35, -1)) / np.abs(clean).max()))
    if rng.random() < 0.2:
        response *= spectra.high_pass(rng.uniform(50, 220), int(rng.integers(1, 3)))
    if rng.random() < 0.2:
        response *= spectra.low_pass(rng.choice([3_700, 5_500, 7_000, 7_500]), 24)
    samples: Floats = scipy.fft.irfft(heard * response)[:, -WINDOW_SAMPLES:]
    if rng.random() < 0.08:  # automatic gain control
        settings = rng.uniform(0.2, 0.7), rng.uniform(0.2, 1.5), -20
        settled = np.hstack([samples[:, ::-1], samples]) / np.float32(loudness(samples[0]))
        samples = compress(settled, *settings)[:, WINDOW_SAMPLES:]
    peak_dbfs = rng.uniform(-45, -1) if rng.random() < 0.96 else rng.uniform(0, 9)
    samples = np.clip(samples * (amplitude(peak_dbfs) / np.abs(samples).max()), -1, 0.999)
    return _through_mp3(rng, samples) if len(samples) == 1 and rng.random() < 0.04 else samples


def _through_mp3(rng: np.random.Generator, samples: Floats) -> Floats:
    file = io.BytesIO()
    level = rng.uniform(0.6, 0.95)
    soundfile.write(file, samples.T, SAMPLE_RATE_HZ, format="MP3", compression_level=level)
    file.seek(0)
    decoded: Floats = soundfile.read(file, WINDOW_SAMPLES, dtype="float32", fill_value=0)[0]
    return decoded[None].clip(-1, 0.999)
