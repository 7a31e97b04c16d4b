"""Scores each window of a home's lessons with an adaptation that was fitted without it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from domact_edge.adaptation.fitted import Adaptation
from domact_edge.adaptation.places import Arrangement
from domact_edge.core.ndarrays import Doubles
from domact_edge.models.outputs import ModelOutputs
from domact_edge.pipeline.learner import Learner
from domact_edge.pipeline.listener import adapt

FOLDS = 4
FEWEST_FOR_A_WHOLE_LESSON = 3  # windows; a shorter lesson cannot stand in for the others

Windows = list[ModelOutputs]


@dataclass(frozen=True)
class LeftOut:
    """How one activity's taught windows scored while they were left out."""

    scores: Doubles
    """(windows, activities)"""
    lessons: int
    whole: bool
    """Whether whole lessons were left out. Stretches of one lesson are an easier test."""


def scores_of(adaptation: Adaptation, windows: Sequence[ModelOutputs]) -> Doubles:
    """Return (windows, activities): the answers of a new listener that hears them in turn.

    The windows have been through the second opinion already.
    """
    arrangement = Arrangement()
    rows = [adapt(adaptation, each, arrangement)[-1] for each in windows]
    return np.array(rows).reshape(len(windows), len(adaptation.activities))


def lessons_by_activity(
    learner: Learner, activities: Mapping[str, bool]
) -> dict[str, list[Windows]]:
    """Return each activity's lessons, as the windows that the home is fitted on."""
    lessons: dict[str, list[Windows]] = {}
    for lesson, windows in learner.lesson_outputs():
        if windows and lesson.activity in activities:  # a daemon may just have begun a new one
            lessons.setdefault(lesson.activity, []).append(windows)
    return lessons


def cross_validate(
    activities: dict[str, bool], lessons: Mapping[str, list[Windows]]
) -> dict[str, LeftOut]:
    """Score the lessons of each activity, leaving out a quarter of them at a time.

    Neighbouring windows are too much alike to test each other. So an activity with several
    lessons loses whole ones, and an activity with one loses an unbroken stretch of it.
    """
    distinct = {name: _without_repeats(some) for name, some in lessons.items()}
    parts = {name: _parts(some) for name, some in distinct.items()}
    scored: dict[str, list[Doubles]] = {name: [] for name in parts}
    for fold in range(FOLDS):
        kept: dict[str, Windows] = {name: [] for name in parts}
        left_out: list[tuple[str, Windows]] = []
        # The offset keeps activities with two lessons from all losing one in the same fold.
        for offset, (name, some) in enumerate(parts.items()):
            for number, part in enumerate(some, offset):
                if number % FOLDS == fold:
                    left_out.append((name, part))
                else:
                    kept[name] += part
        adaptation = Adaptation(activities, kept, [])
        for name, part in left_out:
            scored[name].append(scores_of(adaptation, part))
    return {
        name: LeftOut(np.concatenate(scored[name]), len(some), _has_whole_lessons(some))
        for name, some in distinct.items()
        if some
    }


def _without_repeats(lessons: list[Windows]) -> list[Windows]:
    """Drop the windows that an earlier lesson has too, since they would be tested on themselves."""
    seen: set[bytes] = set()
    distinct = []
    for lesson in lessons:
        distinct.append([each for each in lesson if each.embedding.tobytes() not in seen])
        seen.update(each.embedding.tobytes() for each in lesson)
    return [lesson for lesson in distinct if lesson]


def _has_whole_lessons(lessons: list[Windows]) -> bool:
    # A home with very many lessons fits only a window or two of each.
    long_enough = sum(len(lesson) >= FEWEST_FOR_A_WHOLE_LESSON for lesson in lessons)
    return long_enough >= 2 or len(lessons) > FOLDS


def _parts(lessons: list[Windows]) -> list[Windows]:
    """Return the groups of an activity's windows that are left out together."""
    if _has_whole_lessons(lessons):
        return lessons
    windows = [each for lesson in lessons for each in lesson]
    cuts = [len(windows) * fold // FOLDS for fold in range(FOLDS + 1)]
    return [windows[cuts[fold] : cuts[fold + 1]] for fold in range(FOLDS)]
