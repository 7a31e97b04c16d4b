"""One scene: an activity's sounds, one after another, in a room with a noise floor."""

import numpy as np
import scipy.fft

from domact_edge.activities import ABSENCE
from domact_edge.audio.format import SAMPLE_RATE_HZ, WINDOW_SAMPLES
from domact_edge.ndarrays import Floats
from domact_training.simulation.library import Library, load, pick

LENGTH = 172_800


def _track(rng: np.random.Generator, library: Library, activity: str) -> Floats:
    track, at = np.zeros(LENGTH, np.float32), 0
    pause_s = rng.uniform(0, 1.5) * (activity not in (ABSENCE, "watching_tv", "vacuum_cleaner"))
    while at < LENGTH:
        sound = load(library.draw(rng, activity).file)
        sound = sound[rng.integers(max(1, len(sound) - 6 * SAMPLE_RATE_HZ)) :][: LENGTH - at]
        track[at : at + len(sound)] = sound * 10 ** (rng.normal(0, 3) / 20)
        at += len(sound) + int(rng.exponential(pause_s) * SAMPLE_RATE_HZ)
    return track


def render(
    rng: np.random.Generator, library: Library, activity: str, room: Floats
) -> tuple[Floats, str]:
    """(microphones, WINDOW_SAMPLES) in full-scale units, and the main sound."""
    hertz = np.fft.rfftfreq(LENGTH, 1 / SAMPLE_RATE_HZ).astype(np.float32) + 1e-3
    track = _track(rng, library, activity)
    if activity == "watching_tv" and "social_activity" in library and rng.random() < 0.8:
        track = track * rng.uniform(0, 0.5) + _track(rng, library, "social_activity")
        track /= np.sqrt(np.convolve(track**2, np.ones(400) / 400, "same") + 0.1) ** 0.5
    spectrum = scipy.fft.rfft(track)
    if activity == "watching_tv":
        spectrum /= np.sqrt(1 + (rng.uniform(80, 300) / hertz) ** 4)
    heard = scipy.fft.irfft(spectrum * scipy.fft.rfft(pick(rng, list(room)), LENGTH))
    white = rng.standard_normal(heard.shape, np.float32)
    rumble = scipy.fft.irfft(scipy.fft.rfft(white) / (hertz + 50) ** rng.uniform(0.5, 1.5))
    noise = rumble / rumble.std() + white * 10 ** (rng.uniform(-25, 0) / 20)
    snr_db = rng.uniform(-10, 20) if activity == ABSENCE else rng.uniform(5, 35)
    scene = (heard + noise * 10 ** (-snr_db / 20))[:, -WINDOW_SAMPLES:]
    return scene * 10 ** (rng.uniform(-30, -3) / 20) / np.abs(scene).max(), ""
