"""Estimates how often each activity is recognised, from lessons, recordings or the last days."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from domact_edge.core.ndarrays import Doubles
from domact_edge.features.stored import WindowFeatures
from domact_edge.pipeline.cross_validation import LeftOut
from domact_edge.pipeline.file_reader import FileReader
from domact_edge.pipeline.stretches import Stretch
from domact_edge.storage.home import Home

# These were chosen on simulated homes that the benchmark does not score.
SHARPENING = 1.5  # scores to this power are about the chances of each answer on new sound
STRETCH_SHARPENING = 4.0  # a whole stretch is far surer of its activity than a window
OWN_SHARE = 0.25  # of a window's say in what it truly was; its stretch has the rest
SAME_LESSON_WEIGHT = 0.25  # of a window that was tested on the rest of its own lesson
LEAST_CHANCE = 0.01  # over long nights, smaller ones would swamp an activity that is rare
MOST_HEARD_WEIGHT = 60.0  # the last days have no labels, so they count as at most so many windows
CONTRADICTION = 0.25  # lessons that score this much lower show a mistake that the days cannot


@dataclass(frozen=True)
class Answers:
    """The answers that an activity's windows got."""

    shares: Doubles
    """For each of the home's activities; they sum to 1."""
    windows: float

    def hits(self, own: int) -> float:
        """Return the number of windows that got the right answer, which is at that index."""
        return self.windows * float(self.shares[own])


def sharpened(scores: Doubles, power: float = SHARPENING) -> Doubles:
    raised = scores**power
    return np.asarray(raised / raised.sum(axis=-1, keepdims=True))


def on_lessons(left_out: LeftOut) -> Answers:
    """Count a narrow win as part of a miss, since a few windows show few whole ones."""
    return Answers(sharpened(left_out.scores).mean(axis=0), len(left_out.scores))


def on_stretches(stretches: Sequence[Stretch], activities: Sequence[str]) -> dict[str, Answers]:
    """Return the answers that each activity probably got in unlabelled time.

    What a window truly was is judged partly by its own scores, and mostly by its stretch's.
    A mistake that is confident and lasts for a whole stretch therefore goes unseen.
    """
    seconds, windows = np.zeros((len(activities), len(activities))), np.zeros(len(activities))
    for each in stretches:
        whole = sharpened(each.scores.mean(axis=0), STRETCH_SHARPENING)
        truth = OWN_SHARE * sharpened(each.scores) + (1 - OWN_SHARE) * whole
        truth[truth < LEAST_CHANCE] = 0
        answers = np.eye(len(activities))[each.scores.argmax(axis=1)]
        seconds += truth.T @ answers * each.duration_s / len(answers)
        windows += truth.sum(axis=0)
    return {
        name: Answers(row / row.sum(), float(count))
        for name, row, count in zip(activities, seconds, windows, strict=True)
        if row.any()
    }


def pooled(left_out: LeftOut, heard: Answers, own: int) -> Doubles | None:
    """Return the shares from both lessons and the last days, or None if the lessons refute those.

    Lessons have sure labels but little variety, and the last days have the opposite.
    """
    taught = on_lessons(left_out)
    if heard.shares[own] - taught.shares[own] > CONTRADICTION:
        return None
    weights = (
        taught.windows * (1 if left_out.whole else SAME_LESSON_WEIGHT),
        min(heard.windows, MOST_HEARD_WEIGHT),
    )
    return np.asarray(np.average([taught.shares, heard.shares], axis=0, weights=weights))


def on_recordings(
    reader: FileReader, files: Mapping[str, Sequence[Path]], skip: Container[int] = ()
) -> tuple[dict[str, Counter[str]], int]:
    """Return how often each activity's files got each answer, as `classify` would give them.

    Windows whose fingerprint is in `skip` are not counted; their number is returned too.
    """
    answers: dict[str, Counter[str]] = {activity: Counter() for activity in files}
    skipped = 0
    for activity, some in files.items():
        for *_, reading in reader.read(some):
            if reading and fingerprint(reading.features) in skip:
                skipped += 1
            elif reading:
                answers[activity][reading.activity] += 1
    return answers, skipped


def fingerprint(features: WindowFeatures) -> int:
    """Return a number by which a window is known again after it was stored in a lesson."""
    return hash(features.compact().scattering.tobytes())


def taught_fingerprints(home: Home) -> set[int]:
    ids = [id_ for lesson in home.lessons.all() for id_ in lesson.examples]
    return {fingerprint(each) for each in map(home.examples.features, ids) if each}
