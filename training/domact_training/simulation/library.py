"""The labelled sounds that scenes are made from, and fair draws among them."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import numpy as np
import soxr
from scipy.signal import butter, sosfilt

from domact_edge.audio.files import open_recording
from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.core.activities import ABSENCE
from domact_edge.core.errors import DomactError
from domact_edge.core.ndarrays import Floats
from domact_training.data.clips import Clip
from domact_training.simulation.priors import NOBODY_NEEDED, PROMINENCE

LONGEST_S = 300  # of a longer recording, the start is used
LOUDNESS_FRAME = SAMPLE_RATE_HZ // 10
STEADY_POWER_RATIO = 6.0
ENOUGH_GROUPS = 9
RUMBLE_FILTER = butter(2, 45, "highpass", fs=SAMPLE_RATE_HZ, output="sos")

Item = TypeVar("Item")


def pick(rng: np.random.Generator, items: Sequence[Item], weights: Sequence[float] = ()) -> Item:
    chances = np.array(weights) / sum(weights) if weights else None
    return items[rng.choice(len(items), p=chances)]


def loudness(sound: Floats) -> float:
    """RMS of the louder quarter of the sound, so that pauses do not count."""
    power = np.sort(_frame_powers(sound))
    return float(np.sqrt(power[len(power) * 3 // 4 :].mean())) + 1e-9


def is_steady(sound: Floats) -> bool:
    """Whether it is a drone, such as a motor or running water, and not a run of events."""
    quiet, loud = np.quantile(_frame_powers(sound), [0.2, 0.9])
    return bool(loud < STEADY_POWER_RATIO * quiet)


def _frame_powers(sound: Floats) -> Floats:
    count = max(1, len(sound) // LOUDNESS_FRAME)
    frames = sound[: count * LOUDNESS_FRAME].reshape(count, -1)
    powers: Floats = np.einsum("ij,ij->i", frames, frames) / frames.shape[1]
    return powers


def read_start(file: Path, seconds: int) -> tuple[Floats, int]:
    """Return a recording's first seconds as frames by channels, and their rate."""
    with open_recording(file) as (rate_hz, channels, blocks):
        parts: list[Floats] = [np.zeros((0, channels), np.float32)]
        wanted = seconds * rate_hz
        while wanted > 0 and (block := next(blocks, None)) is not None:
            parts.append(block[:wanted])
            wanted -= len(block)
    return np.concatenate(parts), rate_hz


@lru_cache(maxsize=2_000)
def load(file: str) -> Floats:
    """A recording as one channel at our rate, with a loudness of 1."""
    frames, rate_hz = read_start(Path(file), LONGEST_S)
    sound: Floats = soxr.resample(frames.mean(axis=1), rate_hz, SAMPLE_RATE_HZ)
    if len(sound) < LOUDNESS_FRAME or not np.isfinite(sound).all():
        raise DomactError(f"{file} is under 0.1 s long or damaged; remove it from the sounds")
    # Rumble that no small microphone hears would otherwise set the loudness.
    sound = sosfilt(RUMBLE_FILTER, sound - sound.mean()).astype(np.float32)
    return sound / np.float32(loudness(sound))


class Library:
    """Clips by activity, sound and group. Unlabelled clips are under the activity ""."""

    def __init__(self, clips: Sequence[Clip]) -> None:
        self._clips: dict[str, dict[str, dict[str, list[Clip]]]] = {}
        for clip in clips:
            activity = clip.activity or (ABSENCE if clip.sound in NOBODY_NEEDED else "")
            groups = self._clips.setdefault(activity, {}).setdefault(clip.sound, {})
            groups.setdefault(clip.group or clip.file, []).append(clip)
        self.activities = sorted(self._clips)
        self._activity_of = {
            sound: activity for activity, sounds in self._clips.items() for sound in sounds
        }

    def __contains__(self, activity: str) -> bool:
        return activity in self._clips

    def draw_among(self, rng: np.random.Generator, sounds: Sequence[str]) -> Clip | None:
        """Return a clip of one of these sounds, whatever its activity, or None if there is none."""
        if not (present := [sound for sound in sounds if sound in self._activity_of]):
            return None
        sound = pick(rng, present)
        return self.draw(rng, self._activity_of[sound], sound)

    def draw(self, rng: np.random.Generator, activity: str, sound: str | None = None) -> Clip:
        """A sound from few groups is drawn less, and within a sound each group counts once."""
        sounds = self._clips[activity]
        if sound is None:
            weights = [
                PROMINENCE.get(name, 1) * min(len(groups), ENOUGH_GROUPS) ** 0.5
                for name, groups in sounds.items()
            ]
            sound = pick(rng, list(sounds), weights)
        return pick(rng, pick(rng, list(sounds[sound].values())))
