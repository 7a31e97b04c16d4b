"""Scores two bundles on the user's own clips or lessons, each with what the home was taught."""

from dataclasses import dataclass
from pathlib import Path

from domact_edge.audio.profiles import ArrayProfile
from domact_edge.core.names import find_name
from domact_edge.core.sampling import spread
from domact_edge.pipeline.cross_validation import cross_validate, lessons_by_activity
from domact_edge.pipeline.file_reader import FileReader
from domact_edge.pipeline.from_files import lessons_in
from domact_edge.pipeline.learner import Learner
from domact_edge.pipeline.recall import on_recordings

MOST_FILES_AN_ACTIVITY = 200

Tallies = dict[str, tuple[int, int]]
"""Each activity's windows that were named rightly, and all its windows."""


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
    """Compare on a folder for each activity, or else on the lessons, each left out in turn."""
    if clips is None:
        current, other = map(_on_lessons, (own, offered))
    else:
        folders = lessons_in(clips, None, list(own.home.lessons.activities(own.labels)))
        files = {name: spread(some, MOST_FILES_AN_ACTIVITY) for name, some in folders.items()}
        current, other = (_on_clips(each, files, array) for each in (own, offered))
    return [
        Row(name, windows, round(right / windows, 3), round(other[name][0] / other[name][1], 3))
        for name, (right, windows) in current.items()
        if name in other
    ]


def is_worse(rows: list[Row]) -> bool:
    """Return whether the offered bundle has the lower mean over the activities."""
    return sum(row.offered - row.current for row in rows) < -1e-6


def _on_clips(
    learner: Learner, files: dict[str, list[Path]], array: ArrayProfile | None
) -> Tallies:
    answers, _ = on_recordings(FileReader(learner.listener(), array), files)
    return {
        name: (given[find_name(name, given) or name], given.total())
        for name, given in answers.items()
        if given
    }


def _on_lessons(learner: Learner) -> Tallies:
    activities = learner.home.lessons.activities(learner.labels)
    scored = cross_validate(activities, lessons_by_activity(learner, activities))
    return {
        name: (int(sum(each.scores.argmax(axis=1) == [*activities].index(name))), len(each.scores))
        for name, each in scored.items()
    }
