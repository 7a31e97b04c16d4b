"""Dry sound for one scene: clips cut, bent and laid end to end."""

from dataclasses import dataclass

import numpy as np
import soxr
from scipy.signal import lfilter

from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.audio.windows import loop
from domact_edge.core.ndarrays import Floats
from domact_training.data.clips import Clip
from domact_training.simulation.habits import HABITS, TALK, TV, Habit
from domact_training.simulation.library import Library, is_steady, load, loudness
from domact_training.simulation.spectra import TRACK_SAMPLES, amplitude

FADE = np.sin(np.linspace(0, np.pi / 2, SAMPLE_RATE_HZ // 25, dtype=np.float32))


@dataclass(frozen=True)
class Performance:
    tracks: list[Floats]
    """One for each place in the room that it comes from. Their sum has a loudness of 1."""
    sounds: list[str]


def perform(
    rng: np.random.Generator, library: Library, activity: str, mostly_mixed: bool
) -> Performance:
    """As in life, that may be one sound all along, one kind of sound, or a bit of everything."""
    if activity == TV:
        return _programme(rng, library)
    habit = HABITS.get(activity, Habit())
    first = library.draw(rng, activity)
    style = rng.uniform(0.3 if mostly_mixed else 0, 1)
    if style < 0.4 or (style < 0.75 and not habit.longest_pause_s > 0.5):
        clips = [first]
    else:
        sound = first.sound if style < 0.55 or not activity else None
        clips = [first, *(library.draw(rng, activity, sound) for _ in range(rng.integers(1, 4)))]
    sounds = [_bend(rng, clip, 0.05 if activity == TALK else 0.13) for clip in clips]
    pause_s = rng.uniform(0, habit.longest_pause_s) * (rng.random() < 0.8)
    tracks = _lay(rng, sounds, pause_s, places=2 if habit.moves and len(clips) > 1 else 1)
    if len(clips) > 1 and activity != TALK and rng.random() < 0.3:
        tracks[0] += _lay(rng, sounds[-1:], pause_s)[0] * amplitude(rng.uniform(-14, 0))
    scale = np.float32(1 / loudness(np.sum(tracks, axis=0)))
    return Performance([track * scale for track in tracks], [clip.sound for clip in clips])


def _programme(rng: np.random.Generator, library: Library) -> Performance:
    """The TV: talk with hardly a pause, music and effects, all compressed."""
    track = np.zeros(TRACK_SAMPLES, np.float32)
    talk = TALK in library and rng.random() < 0.8
    if talk:
        sound = "speech" if library.has(TALK, "speech") and rng.random() < 0.85 else None
        voices = [
            _bend(rng, library.draw(rng, TALK, sound), 0.05) for _ in range(rng.integers(1, 3))
        ]
        track += _lay(rng, voices, rng.uniform(0, HABITS[TV].longest_pause_s))[0]
    own = library.draw(rng, TV)
    if not talk or rng.random() < 0.6:
        track += _lay(rng, [_bend(rng, own, 0.2)], 0)[0] * amplitude(rng.uniform(-20, -3) * talk)
    if "" in library and rng.random() < 0.25:
        effect = _bend(rng, library.draw(rng, ""), 0.13)
        track += _lay(rng, [effect], 2)[0] * amplitude(rng.uniform(-18, -5))
    track /= loudness(track)
    track = compress(track, rng.uniform(0.3, 0.7), rng.uniform(0.02, 0.15), rng.uniform(-26, -10))
    return Performance([track / np.float32(loudness(track))], [own.sound if not talk else TV])


def compress(sound: Floats, strength: float, time_s: float, threshold_db: float) -> Floats:
    """Even out the level of a sound with a loudness of 1; `strength` 1 makes it flat."""
    rate = np.float32(1 / (time_s * SAMPLE_RATE_HZ))
    power = lfilter(np.array([rate]), np.array([1, rate - 1], np.float32), sound * sound + 1e-9)
    evened: Floats = sound * (np.sqrt(power) + amplitude(threshold_db)) ** np.float32(-strength)
    return evened


def _bend(rng: np.random.Generator, clip: Clip, speed_sigma: float) -> Floats:
    """A stretch of the clip, faster and higher or slower and lower."""
    sound = load(clip.file)
    sound = sound[rng.integers(max(1, len(sound) - TRACK_SAMPLES)) :][: TRACK_SAMPLES + 16_000]
    if rng.random() < 0.75:
        sound = soxr.resample(sound, np.exp(rng.normal(0, speed_sigma)), 1, "QQ")
    return sound * amplitude(rng.normal(0, 3))


def _lay(
    rng: np.random.Generator, sounds: list[Floats], pause_s: float, places: int = 1
) -> list[Floats]:
    if len(sounds) == 1 and (not pause_s or (is_steady(sounds[0]) and rng.random() < 0.8)):
        spare = len(sounds[0]) - TRACK_SAMPLES
        start = int(rng.integers(spare if spare > 0 else len(sounds[0])))
        return [loop(sounds[0], TRACK_SAMPLES + start)[start:]]
    tracks = [np.zeros(TRACK_SAMPLES, np.float32) for _ in range(places)]
    longest = int(rng.uniform(2, 9) * SAMPLE_RATE_HZ)
    at, turn = int(rng.uniform(0, min(pause_s, 2)) * SAMPLE_RATE_HZ), 0
    while at < TRACK_SAMPLES - 2 * len(FADE):
        sound = sounds[turn % len(sounds)]
        length = min(len(sound), int(longest * rng.uniform(0.5, 1)), TRACK_SAMPLES - at)
        piece = sound[rng.integers(len(sound) - length + 1) :][:length] * amplitude(
            rng.normal(0, 2)
        )
        piece[: len(FADE)] *= FADE
        piece[-len(FADE) :] *= FADE[::-1]
        tracks[turn % places][at : at + length] += piece
        at += max(length - len(FADE), len(FADE)) + int(rng.exponential(pause_s) * SAMPLE_RATE_HZ)
        turn += 1
    return tracks
