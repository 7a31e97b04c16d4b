"""Teaching and discovery from recordings. They are read here, where the user's permissions hold."""

import base64
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Generic, TypeVar
from urllib.parse import unquote

from domact_edge.audio.files import find_recordings
from domact_edge.core.errors import DomactError
from domact_edge.core.names import activity_name
from domact_edge.file_reader import FileReader
from domact_edge.home.discovery import SAMPLED_AN_ACTIVITY, Sample
from domact_edge.home.lessons import MOST_ACTIVITIES, MOST_WINDOWS_A_LESSON
from domact_edge.models.traces import CompactExample

EXEMPLARS_AN_ACTIVITY = 60

Item = TypeVar("Item")


class Reservoir(Generic[Item]):
    """A fair sample of a stream of any length."""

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


def lesson_from(reader: FileReader, files: Sequence[Path]) -> list[str]:
    """Examples, as the socket takes them."""
    kept: Reservoir[CompactExample] = Reservoir(MOST_WINDOWS_A_LESSON)
    for *_, reading in reader.read(files):
        if reading:
            kept.add(reading.example.compact())
    return [_encoded(each) for each in kept.items]


def samples_from(reader: FileReader, files: Sequence[Path]) -> tuple[list[Sample], list[str]]:
    """What discovery clusters, and examples for the clusters to keep."""
    kept: dict[str, tuple[Reservoir[Sample], Reservoir[CompactExample]]] = {}
    for *_, reading in reader.read(files):
        if reading is None:
            continue
        if reading.activity not in kept:
            kept[reading.activity] = (
                Reservoir(SAMPLED_AN_ACTIVITY),
                Reservoir(EXEMPLARS_AN_ACTIVITY),
            )
        samples, examples = kept[reading.activity]
        samples.add(Sample(reading.trace, reading.activity, reading.direction_deg))
        examples.add(reading.example.compact())
    return (
        [
            replace(each, stands_for=some.seen / len(some.items))
            for some, _ in kept.values()
            for each in some.items
        ],
        [_encoded(each) for _, examples in kept.values() for each in examples.items],
    )


def lessons_in(folder: Path, activity: str | None, known: list[str]) -> dict[str, list[Path]]:
    """FOLDER/ACTIVITY/*, or all of it as one activity. All names are checked first."""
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
            unquote(parts[0]) if activity is None else activity, [*known, *lessons]
        )
        lessons.setdefault(name, []).append(file)
    if len({*known, *lessons}) > MOST_ACTIVITIES:
        raise DomactError(f"a home has at most {MOST_ACTIVITIES} activities; merge some folders")
    return lessons


def _encoded(example: CompactExample) -> str:
    return base64.b64encode(example.pack()).decode()
