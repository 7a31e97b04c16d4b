"""Scores two bundles on the user's own clips, each as it is without the home's lessons."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from domact_edge.audio.profiles import ArrayProfile
from domact_edge.core.names import name_key
from domact_edge.core.sampling import spread
from domact_edge.models.bundle import CLASSIFIER
from domact_edge.pipeline.file_reader import FileReader
from domact_edge.pipeline.from_files import lessons_in
from domact_edge.pipeline.learner import Learner
from domact_edge.storage.home import Home

MOST_AN_ACTIVITY = 200  # files, or windows of lessons


@dataclass(frozen=True)
class Row:
    activity: str
    windows: int
    current: float
    """The share of the windows that the bundle in use names rightly."""
    offered: float


def compare(
    own: Learner, offered: Learner, clips: Path | None, array: ArrayProfile | None
) -> list[Row]:
    """Compare on a folder for each activity, or else on the lessons if both can read them."""
    if clips is None and own.home.bundles.objection_to(offered.bundle):
        return []
    tallies, lessons = [], lessons_in(clips, None, []) if clips else None
    for blank in (
        Learner(Home(), own.bundle.folder, own.analyser.runtime, own.sound_model_setting),
        offered,
    ):
        answers = list(
            _on_clips(blank, lessons, array) if lessons else _on_lessons(blank, own.home)
        )
        windows = Counter(truth for truth, _ in answers)
        tallies.append(Counter(t for t, answer in answers if name_key(t) == name_key(answer)))
    return [
        Row(activity, count, *(round(right[activity] / count, 3) for right in tallies))
        for activity, count in windows.items()
    ]


def is_worse(rows: list[Row]) -> bool:
    """Return whether the offered bundle has the lower mean over the activities."""
    return sum(row.offered - row.current for row in rows) < -1e-6


def _on_clips(
    blank: Learner, lessons: dict[str, list[Path]], array: ArrayProfile | None
) -> Iterator[tuple[str, str]]:
    reader = FileReader(blank.listener(), array)
    for activity, files in lessons.items():
        for *_, reading in reader.read(spread(files, MOST_AN_ACTIVITY)):
            if reading:
                yield activity, reading.activity


def _on_lessons(blank: Learner, home: Home) -> Iterator[tuple[str, str]]:
    by_activity: dict[str, list[int]] = {}
    for lesson in home.lessons.all():
        by_activity.setdefault(lesson.activity, []).extend(lesson.examples)
    for activity, ids in by_activity.items():
        for features in filter(None, map(home.examples.features, spread(ids, MOST_AN_ACTIVITY))):
            scores, _ = blank.analyser.run(CLASSIFIER, features.sound)
            yield activity, blank.labels[scores.argmax()]
