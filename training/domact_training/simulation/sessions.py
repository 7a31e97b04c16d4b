"""One session in the house: an activity that goes on for a while, as every array hears it."""

import numpy as np
import scipy.fft
from scipy.signal import butter, lfilter, sosfilt

from domact_edge.audio.format import SAMPLE_RATE_HZ, WINDOW_SAMPLES
from domact_edge.core.activities import ABSENCE
from domact_edge.core.ndarrays import Floats
from domact_training.data.clips import Clip
from domact_training.simulation import house
from domact_training.simulation.library import load, loudness, pick
from domact_training.simulation.priors import TALK, TV
from domact_training.simulation.spectra import amplitude
from domact_training.simulation.tracks import compress

NOISE_DBFS = -50  # as in the SINS recordings
NOISE_POLE = 0.9  # most of the noise is under 300 Hz
SESSION_SPREAD_DB, PIECE_SPREAD_DB = 3, 2
APPLIANCE_SHARE = 0.5  # of the sessions, whatever their activity
MUSIC_DB = (-18, -3)  # against the TV's voices
LOUDSPEAKER = butter(2, 150, "highpass", fs=SAMPLE_RATE_HZ, output="sos")
LONGEST_PIECE = 8 * SAMPLE_RATE_HZ
FADE = np.sqrt(np.linspace(0, 1, SAMPLE_RATE_HZ // 25, dtype=np.float32))

Recordings = dict[str, list[list[Clip]]]
"""The clips of one fold by activity, with a list for each group."""


def render_session(
    rng: np.random.Generator, recordings: Recordings, activity: str, moments: int
) -> Floats:
    """Return consecutive windows in full-scale units: (moments, arrays, microphones, samples)."""
    # The start is cut off, so that the first window does not begin in a silent room.
    length = house.RESPONSE_SAMPLES + moments * WINDOW_SAMPLES
    padded = scipy.fft.next_fast_len(length, real=True)
    channels = len(house.ARRAYS) * house.MICROPHONES
    sounding = [] if activity == ABSENCE else [activity]
    if ABSENCE in recordings and rng.random() < APPLIANCE_SHARE:
        sounding.append(ABSENCE)
    spectrum = np.zeros((channels, padded // 2 + 1), np.complex64)
    for each in sounding:
        routine = house.ROUTINES[each]
        tracks = _tracks(rng, recordings, each, length)
        gain = amplitude(rng.normal(routine.level_db, SESSION_SPREAD_DB))
        tracks *= gain / np.float32(loudness(tracks.sum(axis=0)))
        for place, track in zip(routine.places, tracks, strict=True):
            spot = 0 if each in (TV, ABSENCE) else int(rng.integers(house.SPOTS_A_PLACE))
            path = scipy.fft.rfft(house.responses(place, spot), padded)
            spectrum += scipy.fft.rfft(track, padded) * path
    heard = scipy.fft.irfft(spectrum, padded)[:, :length] + _noise(rng, channels, length)
    samples = (heard[:, house.RESPONSE_SAMPLES :] * amplitude(NOISE_DBFS)).clip(-1, 0.999)
    shape = len(house.ARRAYS), house.MICROPHONES, moments, WINDOW_SAMPLES
    return np.asarray(samples.reshape(shape).transpose(2, 0, 1, 3), np.float32)


def _tracks(rng: np.random.Generator, recordings: Recordings, activity: str, length: int) -> Floats:
    """Return the dry sound at each of the activity's places: (places, length)."""
    routine = house.ROUTINES[activity]
    if activity != TV:
        return _sequence(rng, recordings[activity], routine, length)
    voices, music = (_sequence(rng, recordings[each], routine, length)[0] for each in (TALK, TV))
    programme = compress(voices + music * amplitude(rng.uniform(*MUSIC_DB)), 0.5, 0.05, -18)
    return np.asarray(sosfilt(LOUDSPEAKER, programme)[None], np.float32)


def _sequence(
    rng: np.random.Generator, groups: list[list[Clip]], routine: house.Routine, length: int
) -> Floats:
    """Play pieces of a few recordings one after another, each piece at one of the places."""
    sounds = [load(pick(rng, pick(rng, groups)).file) for _ in range(routine.recordings)]
    tracks = np.zeros((len(routine.places), length + LONGEST_PIECE), np.float32)
    at = 0
    while at < length:
        sound = pick(rng, sounds)
        start = rng.integers(max(1, len(sound) - LONGEST_PIECE))
        piece = sound[start : start + LONGEST_PIECE] * amplitude(rng.normal(0, PIECE_SPREAD_DB))
        piece[: len(FADE)] *= FADE
        piece[-len(FADE) :] *= FADE[::-1]
        tracks[rng.integers(len(tracks)), at : at + len(piece)] += piece
        at += len(piece) - len(FADE) + int(rng.exponential(routine.pause_s) * SAMPLE_RATE_HZ)
    return tracks[:, :length]


def _noise(rng: np.random.Generator, channels: int, length: int) -> Floats:
    """Return each microphone's own noise, with a power of 1."""
    white = rng.standard_normal((channels, length), np.float32)
    gain = np.array([np.sqrt(1 - NOISE_POLE**2)], np.float32)
    noise: Floats = lfilter(gain, np.array([1, -NOISE_POLE], np.float32), white)
    return noise
