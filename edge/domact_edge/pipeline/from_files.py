"""Prepares lessons and discovery from recordings, in the command, where the user may read them."""

import logging
import os
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Generic, TypeVar
from urllib.parse import unquote

import numpy as np
import soxr

from domact_edge.adaptation.discovery import SAMPLED_AN_ACTIVITY, Sample
from domact_edge.audio.channels import working_channels
from domact_edge.audio.files import STDIN, describe, find_recordings, open_recording
from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.audio.profiles import ArrayProfile
from domact_edge.audio.sources import heard_in
from domact_edge.audio.windows import Window
from domact_edge.core.errors import DomactError
from domact_edge.core.names import activity_name
from domact_edge.core.ndarrays import Floats
from domact_edge.features.spectrogram import Spectrogram
from domact_edge.features.stored import StoredFeatures
from domact_edge.pipeline.file_reader import FileReader
from domact_edge.sounds.bands import STEPS_PER_S, Bands, Excerpt
from domact_edge.sounds.lessons import SoundLesson, learn_sound
from domact_edge.storage.lessons import MOST_ACTIVITIES

MOST_WINDOWS_A_LESSON = 360
EXEMPLARS_AN_ACTIVITY = 60
MOST_S_A_SOUND, MOST_FILES_A_SOUND = 600, 60

Item = TypeVar("Item")

log = logging.getLogger(__name__)


class Reservoir(Generic[Item]):
    """Keeps a fair sample of a stream of any length."""

    def __init__(self, size: int) -> None:
        self._size, self._random = size, random.Random(0)
        self.items: list[Item] = []
        self.seen = 0

    def add(self, item: Item) -> None:
        self.seen += 1
        if len(self.items) < self._size:
            self.items.append(item)
        elif (index := self._random.randrange(self.seen)) < self._size:
            self.items[index] = item


def lesson_from(reader: FileReader, files: Sequence[Path]) -> list[bytes]:
    """Return the packed features of a lesson's windows, with the channels as they were recorded."""
    kept: Reservoir[StoredFeatures] = Reservoir(MOST_WINDOWS_A_LESSON)
    for *_, reading in reader.read(files):
        if reading:
            kept.add(reading.features.compact())
    return [each.pack() for each in kept.items]


def sound_lesson_from(path: Path, profile: ArrayProfile | None = None) -> SoundLesson:
    """Learn a sound from a recording, or from the recordings in a folder."""
    if not path.exists() and path != STDIN:
        raise DomactError(f"{path} does not exist; give a folder with recordings of the sound")
    excerpts: list[Excerpt] = []
    left = MOST_S_A_SOUND * STEPS_PER_S
    for file in find_recordings(path):
        if left <= 0 or len(excerpts) == MOST_FILES_A_SOUND:
            log.warning("heard enough of the sound; left out %s and what follows it", file)
            break
        try:
            power = _bands_of(file, profile, left)
        except DomactError as error:
            raise DomactError(f"{error}. Nothing was learned") from error
        excerpts.append(Excerpt(power))
        left -= len(power)
    return learn_sound(excerpts)


def _bands_of(file: Path, profile: ArrayProfile | None, most_steps: int) -> Floats:
    """Return the (steps, BANDS) of the start of a recording, from one working microphone."""
    with open_recording(file) as (rate_hz, _, blocks):
        kept, frames = [], most_steps * rate_hz // STEPS_PER_S
        channel = None
        for block in blocks:
            microphones = heard_in(Window(block.T, 0), profile).samples
            if channel is None and (working := working_channels(microphones)):
                channel = working[0]
            kept.append(microphones[channel or 0].copy())
            if (frames := frames - len(block)) <= 0:
                break
    if channel is None:
        raise DomactError(f"{describe(file)} is silent; remove it")
    samples = np.concatenate(kept)
    samples = soxr.resample(samples - samples.mean(), rate_hz, SAMPLE_RATE_HZ)
    return Bands().push(Spectrogram().push(samples))


def samples_from(
    reader: FileReader, files: Sequence[Path]
) -> tuple[list[Sample], list[tuple[str, bytes]]]:
    """Return the samples to cluster, and some windows' activities and features as exemplars."""
    kept: dict[str, tuple[Reservoir[Sample], Reservoir[StoredFeatures]]] = {}
    for *_, reading in reader.read(files):
        if reading is None:
            continue
        if reading.activity not in kept:
            kept[reading.activity] = (
                Reservoir(SAMPLED_AN_ACTIVITY),
                Reservoir(EXEMPLARS_AN_ACTIVITY),
            )
        samples, examples = kept[reading.activity]
        samples.add(Sample(reading.outputs, reading.activity, reading.direction_deg))
        examples.add(replace(reading.features, signature=reading.outputs.signature).compact())
    return (
        [
            replace(each, stands_for=some.seen / len(some.items))
            for some, _ in kept.values()
            for each in some.items
        ],
        [(name, each.pack()) for name, (_, examples) in kept.items() for each in examples.items],
    )


def lessons_in(folder: Path, activity: str | None, known: list[str]) -> dict[str, list[Path]]:
    """Return the files of FOLDER/ACTIVITY/* by activity, or all of them under `activity`."""
    if not folder.exists():
        raise DomactError(f"{folder} does not exist; give a folder with a folder for each activity")
    lessons: dict[str, list[Path]] = {}
    for file in find_recordings(folder):
        parts = file.relative_to(folder).parts
        if activity is None and len(parts) < 2:
            raise DomactError(
                f"{file} is in no activity's folder; move it into one, or name it with --activity"
            )
        name = activity_name(
            unquote(_as_text(parts[0])) if activity is None else activity, [*known, *lessons]
        )
        lessons.setdefault(name, []).append(file)
    if len({*known, *lessons}) > MOST_ACTIVITIES:
        raise DomactError(f"a home has at most {MOST_ACTIVITIES} activities; merge some folders")
    return lessons


def _as_text(file_name: str) -> str:
    """Return a file's name read as UTF-8, which is how `record` writes it in any locale."""
    try:
        return os.fsencode(file_name).decode()
    except UnicodeDecodeError:
        return file_name
