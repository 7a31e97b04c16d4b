"""Dry sound for one scene: clips cut, resampled and laid end to end."""

from dataclasses import dataclass

import numpy as np
import soxr
from scipy.signal import lfilter

from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.audio.windows import loop
from domact_edge.core.ndarrays import Floats
from domact_training.data.clips import Clip
from domact_training.simulation.library import Library, is_steady, load, loudness, pick
from domact_training.simulation.priors import PRIORS, TALK, TV, ScenePrior
from domact_training.simulation.spectra import TRACK_SAMPLES, amplitude

FADE = np.sin(np.linspace(0, np.pi / 2, SAMPLE_RATE_HZ // 25, dtype=np.float32))
BRIEF_S, SUSTAINED_S = (0.4, 1.6), (2, 9)


@dataclass(frozen=True)
class Performance:
    tracks: list[Floats]
    """One for each place in the room that it comes from. Their sum has a loudness of 1."""
    sounds: list[str]


def perform(
    rng: np.random.Generator, library: Library, activity: str, mostly_mixed: bool
) -> Performance:
    """Return an activity as one sound all along, one kind of sound, or a bit of everything."""
    if activity == TV:
        return _programme(rng, library)
    prior = PRIORS.get(activity, ScenePrior())
    first = library.draw(rng, activity)
    style = rng.uniform(0.3 if mostly_mixed else 0, 1)
    if style < 0.4 or (style < 0.75 and not prior.longest_pause_s):
        clips = [first]
    else:
        sound = first.sound if style < 0.55 or not activity else None
        clips = [first, *(library.draw(rng, activity, sound) for _ in range(rng.integers(1, 4)))]
    sounds = [excerpt(rng, clip, activity) for clip in clips]
    places = 2 if prior.moves and len(clips) > 1 else 1
    if rng.random() < prior.brief:
        pause_s = rng.uniform(0.3, prior.longest_pause_s)
        tracks = _lay(rng, sounds, pause_s, places, BRIEF_S)
    else:
        pause_s = _pause(rng, prior)
        tracks = _lay(rng, sounds, pause_s, places)
    if len(clips) > 1 and rng.random() < (0.15 if activity == TALK else 0.3):
        tracks[0] += _lay(rng, sounds[-1:], pause_s)[0] * amplitude(rng.uniform(-14, 0))
    if activity == "vacuum_cleaner" and rng.random() < 0.5:  # it is pushed about
        knots = 10 ** (rng.normal(0, rng.uniform(0.5, 3), rng.integers(4, 20)) / 20)
        along = np.linspace(0, len(knots) - 1, TRACK_SAMPLES)
        tracks[0] *= np.interp(along, np.arange(len(knots)), knots)
    scale = np.float32(1 / loudness(np.sum(tracks, axis=0)))
    return Performance([track * scale for track in tracks], [clip.sound for clip in clips])


def now_and_then(rng: np.random.Generator, clip: Clip) -> Performance:
    """Return a few short pieces of a clip, or all of it if it is steady."""
    track = _lay(rng, [excerpt(rng, clip, "")], rng.uniform(1, 4), lengths_s=(0.5, 3))[0]
    return Performance([track], [clip.sound])


def _pause(rng: np.random.Generator, prior: ScenePrior) -> float:
    return rng.uniform(0, prior.longest_pause_s) * (rng.random() < 0.7)


def _programme(rng: np.random.Generator, library: Library) -> Performance:
    """Return TV sound: talk, music and effects, most often compressed.

    Its voices and pauses are those of live talk. Otherwise fluent speech would be taken for TV.
    """
    track = np.zeros(TRACK_SAMPLES, np.float32)
    talk = TALK in library and rng.random() < 0.8
    if talk:
        voices = [excerpt(rng, library.draw(rng, TALK), TALK) for _ in range(rng.integers(1, 4))]
        track += _lay(rng, voices, _pause(rng, PRIORS[TV]))[0]
    own = library.draw(rng, TV)
    if not talk or rng.random() < 0.45:
        track += _lay(rng, [excerpt(rng, own, TV)], 0)[0] * amplitude(rng.uniform(-20, -3) * talk)
    if "" in library and rng.random() < 0.25:
        effect = excerpt(rng, library.draw(rng, ""), "")
        track += _lay(rng, [effect], 2)[0] * amplitude(rng.uniform(-18, -5))
    track /= loudness(track)
    if rng.random() < 0.7:
        strength, time_s = rng.uniform(0.2, 0.7), rng.uniform(0.02, 0.15)
        track = compress(track, strength, time_s, rng.uniform(-26, -10))
    if rng.random() < 0.25:  # a small loudspeaker, turned up
        track = np.tanh(track * np.float32(rng.uniform(0.2, 1) / loudness(track)))
    return Performance([track / np.float32(loudness(track))], [own.sound if not talk else TV])


def compress(sound: Floats, strength: float, time_s: float, threshold_db: float) -> Floats:
    """Even out the level of a sound with a loudness of 1; `strength` 1 makes it flat."""
    rate = np.float32(1 / (time_s * SAMPLE_RATE_HZ))
    power = lfilter(np.array([rate]), np.array([1, rate - 1], np.float32), sound * sound + 1e-9)
    evened: Floats = sound * (np.sqrt(power) + amplitude(threshold_db)) ** np.float32(-strength)
    return evened


def excerpt(rng: np.random.Generator, clip: Clip, activity: str) -> Floats:
    """Return a stretch of the clip, most often faster and higher or slower and lower."""
    sound = load(clip.file)
    sound = sound[rng.integers(max(1, len(sound) - TRACK_SAMPLES)) :][: TRACK_SAMPLES + 16_000]
    if rng.random() < 0.75:
        speed = np.exp(rng.normal(0, 0.06 if activity == TALK else 0.14))
        sound = soxr.resample(sound, speed, 1, "QQ")
    return sound * amplitude(rng.normal(0, 3))


def eventful_start(rng: np.random.Generator, sound: Floats, length: int) -> int:
    """Return where a piece of that length starts, preferring pieces in which something happens."""
    starts = rng.integers(len(sound) - length + 1, size=4).tolist()
    pieces = [sound[start : start + length] for start in starts]
    return int(pick(rng, starts, [float(piece @ piece) + 1e-9 for piece in pieces]))


def _lay(
    rng: np.random.Generator,
    sounds: list[Floats],
    pause_s: float,
    places: int = 1,
    lengths_s: tuple[float, float] = SUSTAINED_S,
) -> list[Floats]:
    if len(sounds) == 1 and (not pause_s or (is_steady(sounds[0]) and rng.random() < 0.8)):
        spare = len(sounds[0]) - TRACK_SAMPLES
        start = int(rng.integers(spare if spare > 0 else len(sounds[0])))
        return [loop(sounds[0], TRACK_SAMPLES + start)[start:]]
    tracks = [np.zeros(TRACK_SAMPLES, np.float32) for _ in range(places)]
    longest = int(rng.uniform(*lengths_s) * SAMPLE_RATE_HZ)
    # The track's first moments only fill the room, so a lone piece must come after them.
    at, turn = int(rng.uniform(min(pause_s, 0.8), min(2 * pause_s, 3)) * SAMPLE_RATE_HZ), 0
    while at < TRACK_SAMPLES - 2 * len(FADE):
        sound = sounds[turn % len(sounds)]
        length = min(len(sound), int(longest * rng.uniform(0.5, 1)), TRACK_SAMPLES - at)
        piece = sound[eventful_start(rng, sound, length) :][:length] * amplitude(rng.normal(0, 2))
        piece[: len(FADE)] *= FADE
        piece[-len(FADE) :] *= FADE[::-1]
        tracks[turn % places][at : at + length] += piece
        at += max(length - len(FADE), len(FADE)) + int(rng.exponential(pause_s) * SAMPLE_RATE_HZ)
        turn += 1
    return tracks
