"""Two bundles side by side on the user's own clips, each as it is without the home's lessons."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from domact_edge.audio.profiles import ArrayProfile
from domact_edge.core.names import fold_name
from domact_edge.file_reader import FileReader
from domact_edge.from_files import lessons_in
from domact_edge.home.home import Home
from domact_edge.home.lessons import spread
from domact_edge.listener import Listener
from domact_edge.models.traces import Example

MOST_AN_ACTIVITY = 200  # files, or windows of lessons


@dataclass(frozen=True)
class Row:
    activity: str
    windows: int
    current: float
    """The share of them that it names rightly."""
    offered: float


def compare(home: Home, offered: Home, clips: Path | None, array: ArrayProfile | None) -> list[Row]:
    """On a folder for each activity; with none, on the lessons, if both bundles can read them."""
    current = Home(None, home.analyser.bundle.folder, False, home.analyser.runtime)
    features = {each.analyser.bundle.manifest.features for each in (current, offered)}
    if clips is None and len(features) > 1:
        return []
    tallies = []
    for blank in (current, offered):
        answers = list(_on_clips(blank, clips, array) if clips else _on_lessons(blank, home))
        windows = Counter(truth for truth, _ in answers)
        tallies.append(Counter(t for t, answer in answers if fold_name(t) == fold_name(answer)))
    return [
        Row(activity, count, *(round(right[activity] / count, 3) for right in tallies))
        for activity, count in windows.items()
    ]


def is_worse(rows: list[Row]) -> bool:
    """By the mean over the activities."""
    return sum(row.offered - row.current for row in rows) < -1e-6


def _on_clips(blank: Home, clips: Path, array: ArrayProfile | None) -> Iterator[tuple[str, str]]:
    reader = FileReader(Listener(blank), array)
    for activity, files in lessons_in(clips, None, []).items():
        for *_, reading in reader.read(spread(files, MOST_AN_ACTIVITY)):
            if reading:
                yield activity, reading.activity


def _on_lessons(blank: Home, home: Home) -> Iterator[tuple[str, str]]:
    for activity, lessons in home.lessons.example_ids().items():
        for id_ in spread([id_ for ids in lessons for id_ in ids], MOST_AN_ACTIVITY):
            scores, _ = blank.analyser.classify(Example.unpack(home.examples.packed(id_)).features)
            yield activity, blank.lessons.labels[scores.argmax()]
