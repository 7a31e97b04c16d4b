"""Works out how well a home is recognised, and what its user should teach next."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from domact_edge.adaptation.fitted import Adaptation
from domact_edge.adaptation.second_opinion import without_sound_model
from domact_edge.audio.profiles import ArrayProfile
from domact_edge.core.ndarrays import Doubles
from domact_edge.pipeline import recall
from domact_edge.pipeline.cross_validation import (
    LeftOut,
    Windows,
    cross_validate,
    lessons_by_activity,
)
from domact_edge.pipeline.file_reader import FileReader
from domact_edge.pipeline.from_files import lessons_in
from domact_edge.pipeline.learner import Learner
from domact_edge.pipeline.stretches import GAP_S, Stretch, recent_stretches
from domact_edge.storage.journal import DAY_S

FEWEST_WINDOWS = 5  # to give a recall; a live lesson of one minute has so many
FEWEST_HITS = 2  # in the last days, for those to count
LEAST_SHARE = 0.02  # of an activity's windows, to say that it is taken for something
UNTAUGHT_NEED = 0.4  # a first lesson comes before any activity that is missed less than this
FIRST_MINUTES, FURTHER_MINUTES = 1, 2  # a minute each of several gains more than several of one
SHORTEST_DOUBTFUL_S, SURE_FROM, MOST_DOUBTFUL = 300, 0.75, 5

Method = Literal["lessons", "stretches", "recordings"]
"""Whole lessons were left out, or stretches of one lesson, or else recordings were scored."""


@dataclass(frozen=True)
class Score:
    activity: str
    lessons: int
    windows: int = 0
    """The labelled windows that there were to test it on."""
    recall: float | None = None
    """None if there is too little to tell."""
    taken_for: dict[str, float] = field(default_factory=dict)
    """The shares of its windows that got other answers, the largest first."""
    method: Method | None = None
    with_last_days: bool = False


@dataclass(frozen=True)
class Advice:
    score: Score
    minutes: int


@dataclass(frozen=True)
class Doubt:
    """A long stretch whose activity is uncertain."""

    start_s: float
    end_s: float
    activity: str
    runner_up: str
    confidence: float


@dataclass(frozen=True)
class Check:
    scores: list[Score]
    """The weakest activity comes first, and those with no recall last."""
    advice: Advice
    doubts: list[Doubt]
    taught_windows: int = 0
    """The recordings' windows that were not scored, because the home was taught from them."""
    unreadable_files: int = 0

    @property
    def mean_recall(self) -> float | None:
        known = [each.recall for each in self.scores if each.recall is not None]
        return sum(known) / len(known) if known else None


def check_home(
    learner: Learner, folder: Path | None = None, array: ArrayProfile | None = None
) -> Check:
    """Score a home on its lessons and last days, or on a folder with one for each activity."""
    activities = learner.home.lessons.activities(learner.labels)
    lessons, names = lessons_by_activity(learner, activities), list(activities)
    files = lessons_in(folder, None, names) if folder else {}
    # The journal keeps none of the sound model's classes, so it is scored without the lessons'.
    plain = {
        name: [without_sound_model(each) for lesson in some for each in lesson]
        for name, some in lessons.items()
    }
    stretches = recent_stretches(learner.home, learner.bundle.id, Adaptation(activities, plain, []))
    heard = recall.on_stretches(stretches, names)
    counts = Counter(lesson.activity for lesson in learner.home.lessons.all())
    scores = {name: Score(name, counts[name]) for name in [*names, *files]}
    taught_windows = unreadable_files = 0
    if files:
        reader = FileReader(learner.listener(), array)
        taught = recall.taught_fingerprints(learner.home)
        answers, taught_windows = recall.on_recordings(reader, files, taught)
        unreadable_files = reader.skipped
        for name, given in answers.items():
            shares = {answer: count / given.total() for answer, count in given.items()}
            scores[name] = _scored(scores[name], given.total(), shares, "recordings")
    if not files or (taught_windows and all(each.recall is None for each in scores.values())):
        for name, left_out in cross_validate(activities, lessons).items():
            scores[name] = _on_lessons(scores[name], left_out, heard.get(name), names)
    ranked = sorted(scores.values(), key=lambda each: (each.recall is None, each.recall))
    advice = _advice(ranked, _need_of_a_first_lesson(names, plain, heard, stretches))
    return Check(ranked, advice, doubts_in(stretches, names), taught_windows, unreadable_files)


def doubts_in(stretches: Sequence[Stretch], names: Sequence[str]) -> list[Doubt]:
    """Return the long stretches with the least confidence, in order of time."""
    doubts: list[Doubt] = []
    for each in stretches:
        mean = recall.sharpened(each.scores).mean(axis=0)
        best, second = np.argsort(-mean)[[0, min(1, len(mean) - 1)]]
        if mean[best] >= SURE_FROM:
            continue
        doubt = Doubt(each.start_s, each.end_s, names[best], names[second], float(mean[best]))
        if doubts and doubts[-1].activity == doubt.activity and _adjoins(doubts[-1], doubt):
            doubt = _joined(doubts.pop(), doubt)
        doubts.append(doubt)
    long = [each for each in doubts if each.end_s - each.start_s >= SHORTEST_DOUBTFUL_S]
    least_sure = sorted(long, key=lambda each: each.confidence)[:MOST_DOUBTFUL]
    return sorted(least_sure, key=lambda each: each.start_s)


def _adjoins(first: Doubt, second: Doubt) -> bool:
    return second.start_s - first.end_s <= GAP_S


def _joined(first: Doubt, second: Doubt) -> Doubt:
    seconds = [each.end_s - each.start_s for each in (first, second)]
    confidence = float(np.average([first.confidence, second.confidence], weights=seconds))
    return replace(first, end_s=second.end_s, confidence=confidence)


def _on_lessons(
    score: Score, left_out: LeftOut, heard: recall.Answers | None, names: list[str]
) -> Score:
    shares: Doubles | None = None
    own = names.index(score.activity)
    # An activity that was hardly ever the answer may just not have happened.
    if heard and heard.hits(own) >= FEWEST_HITS and len(left_out.scores) >= FEWEST_WINDOWS:
        shares = recall.pooled(left_out, heard, own)
    score = replace(score, with_last_days=shares is not None)
    shares = recall.on_lessons(left_out).shares if shares is None else shares
    by_name = dict(zip(names, shares.tolist(), strict=True))
    return _scored(
        score, len(left_out.scores), by_name, "lessons" if left_out.whole else "stretches"
    )


def _scored(score: Score, windows: int, shares: Mapping[str, float], method: Method) -> Score:
    if windows < FEWEST_WINDOWS:
        return replace(score, windows=windows)
    taken_for = {
        name: share
        for name, share in sorted(shares.items(), key=lambda pair: -pair[1])
        if name != score.activity and share >= LEAST_SHARE
    }
    right = shares.get(score.activity, 0)
    return replace(score, windows=windows, recall=right, taken_for=taken_for, method=method)


def _need_of_a_first_lesson(
    names: list[str],
    taught: Mapping[str, Windows],
    heard: Mapping[str, recall.Answers],
    stretches: Sequence[Stretch],
) -> dict[str, float]:
    """Rank the activities for a first lesson, without those that do not seem to happen here.

    It is the windows of the last days that an activity probably missed. Before there are any, it
    is how much the lessons sound like it, since a taught activity draws such windows to itself.
    """
    alike = np.zeros(len(names))
    for windows in taught.values():
        mean = np.mean([each.scores for each in windows], axis=0)
        alike[: len(mean)] += mean
    need = dict(zip(names, alike.tolist(), strict=True))
    for name, answers in heard.items():
        need[name] += answers.windows - answers.hits(names.index(name))
    if sum(each.duration_s for each in stretches) < DAY_S:
        return need
    answered = {names[index] for each in stretches for index in each.scores.argmax(axis=1)}
    return {name: value for name, value in need.items() if name in answered or name in taught}


def _advice(ranked: list[Score], first_lesson_need: Mapping[str, float]) -> Advice:
    """Choose the weakest activity, unless one that cannot be scored yet needs a lesson more."""
    weakest = ranked[0]
    unscored = [
        each for each in ranked if each.recall is None and each.activity in first_lesson_need
    ]
    comes_first = weakest.recall is not None and (
        weakest.method == "recordings" or 1 - weakest.recall > UNTAUGHT_NEED
    )
    if comes_first or not unscored:
        return Advice(weakest, FURTHER_MINUTES if weakest.lessons else FIRST_MINUTES)
    return Advice(max(unscored, key=lambda each: first_lesson_need[each.activity]), FIRST_MINUTES)
