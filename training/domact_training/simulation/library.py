"""The labelled sounds that scenes are made from, and fair draws among them."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import numpy as np
import soxr

from domact_edge.audio.files import open_recording
from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.errors import DomactError
from domact_edge.ndarrays import Floats
from domact_training.data.clips import Clip

LONGEST_S = 300  # of a longer recording, the start is used
LOUDNESS_FRAME = SAMPLE_RATE_HZ // 10

Item = TypeVar("Item")


def pick(rng: np.random.Generator, items: Sequence[Item], weights: Sequence[float] = ()) -> Item:
    chances = np.array(weights) / sum(weights) if weights else None
    return items[rng.choice(len(items), p=chances)]


def loudness(sound: Floats) -> float:
    """RMS of the louder quarter of the sound, so that pauses do not count."""
    frames = np.resize(sound, (max(1, len(sound) // LOUDNESS_FRAME), LOUDNESS_FRAME))
    power = np.sort(np.einsum("ij,ij->i", frames, frames)) / LOUDNESS_FRAME
    return float(np.sqrt(power[len(power) * 3 // 4 :].mean())) + 1e-9


@lru_cache(maxsize=2_000)
def load(file: Path) -> Floats:
    """A recording as one channel at our rate, with a loudness of 1."""
    with open_recording(file) as recording:
        channels = recording.read(LONGEST_S * recording.samplerate, "float32", always_2d=True)
        sound: Floats = soxr.resample(channels.mean(axis=1), recording.samplerate, SAMPLE_RATE_HZ)
    if len(sound) < LOUDNESS_FRAME or not np.isfinite(sound).all():
        raise DomactError(f"{file} is under 0.1 s long or damaged; remove it from the sounds")
    sound -= sound.mean()
    return sound / np.float32(loudness(sound))


class Library:
    """Clips by activity, sound and group. Unlabelled clips are under the activity ""."""

    def __init__(self, clips: Sequence[Clip]) -> None:
        self._clips: dict[str, dict[str, dict[str, list[Clip]]]] = {}
        for clip in clips:
            groups = self._clips.setdefault(clip.activity, {}).setdefault(clip.sound, {})
            groups.setdefault(clip.group or str(clip.file), []).append(clip)
        self.activities = sorted(set(self._clips) - {""})

    def __contains__(self, activity: str) -> bool:
        return activity in self._clips

    def draw(self, rng: np.random.Generator, activity: str, sound: str | None = None) -> Clip:
        """A sound counts by the root of its number of groups, and each of its groups once."""
        sounds = self._clips[activity]
        if sound is None:
            sound = pick(rng, list(sounds), [len(groups) ** 0.5 for groups in sounds.values()])
        return pick(rng, pick(rng, list(sounds[sound].values())))
