"""Prepares lessons and discovery from recordings, in the command, where the user may read them."""

import os
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Generic, TypeVar
from urllib.parse import unquote

from domact_edge.adaptation.discovery import SAMPLED_AN_ACTIVITY, Sample
from domact_edge.audio.files import find_recordings
from domact_edge.core.errors import DomactError
from domact_edge.core.names import activity_name
from domact_edge.features.stored import StoredFeatures
from domact_edge.pipeline.file_reader import FileReader
from domact_edge.storage.lessons import MOST_ACTIVITIES

MOST_WINDOWS_A_LESSON = 360
EXEMPLARS_AN_ACTIVITY = 60

Item = TypeVar("Item")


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
