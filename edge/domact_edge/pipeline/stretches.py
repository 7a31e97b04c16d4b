"""Cuts the last days into stretches of one activity, and scores them with today's lessons."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from domact_edge.adaptation.fitted import Adaptation
from domact_edge.audio.format import WINDOW_S
from domact_edge.core.episodes import ACTIVITY, Episode
from domact_edge.core.ndarrays import Doubles
from domact_edge.core.sampling import spread
from domact_edge.pipeline.cross_validation import scores_of
from domact_edge.storage.home import Home
from domact_edge.storage.journal import DAY_S

DAYS = 3  # a user still remembers what went on then
INTERRUPTION_S = 120  # an activity that comes back so soon is taken to have gone on
LONGEST_S = 1800  # or a doubtful half hour would be lost in a quiet night
GAP_S = 1  # a longer time between two episodes was not heard
WINDOWS_IN_ALL, FEWEST_WINDOWS, MOST_WINDOWS = 3000, 6, 30  # that are scored; and of a stretch


@dataclass(frozen=True)
class Stretch:
    start_s: float
    end_s: float
    scores: Doubles
    """(windows, activities), for an even sample of its windows."""

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


def recent_stretches(home: Home, bundle: str, adaptation: Adaptation) -> list[Stretch]:
    """Return the stretches of the last days in the history, but for those that were taught."""
    if (extent := home.episodes.extent()) is None:
        return []
    episodes = home.episodes.between(ACTIVITY, extent[1] - DAYS * DAY_S)
    # Other lessons of the past are corrections, which the episodes show.
    lessons = [
        (each.epoch_s, each.epoch_s + WINDOW_S * (len(each.examples) + 1))
        for each in home.lessons.all()
        if each.kind == "live"
    ]
    spans = [
        piece
        for whole in unbroken([each for each in episodes if not each.corrected])
        for untaught in outside(whole, lessons)
        for piece in _pieces(*untaught)
    ]
    spans = spread(spans, WINDOWS_IN_ALL // FEWEST_WINDOWS)
    most = min(WINDOWS_IN_ALL // max(len(spans), 1), MOST_WINDOWS)
    stretches = []
    for span in spans:
        windows = [
            entry.outputs
            for entry in home.journal.windows(*span, most)
            if entry.bundle == bundle and entry.outputs and len(entry.outputs.ripple)
        ]
        if windows:
            stretches.append(Stretch(*span, scores_of(adaptation, windows)))
    return stretches


def unbroken(episodes: list[Episode]) -> Iterator[tuple[float, float]]:
    """Yield the start and end of each run of one activity, with its short interruptions."""
    first = 0
    while first < len(episodes):
        last = first
        for index in range(first + 1, len(episodes)):
            each = episodes[index]
            after_a_gap = each.start_s - episodes[index - 1].end_s > GAP_S
            if after_a_gap or each.start_s - episodes[last].end_s > INTERRUPTION_S:
                break
            if each.name == episodes[first].name:
                last = index
        yield episodes[first].start_s, episodes[last].end_s
        first = last + 1


def outside(
    span: tuple[float, float], holes: Iterable[tuple[float, float]]
) -> Iterator[tuple[float, float]]:
    """Yield the parts of a span that lie in none of the holes."""
    start_s, end_s = span
    for since_s, until_s in sorted(holes):
        if start_s < (stop_s := min(since_s, end_s)):
            yield start_s, stop_s
        start_s = max(start_s, until_s)
    if start_s < end_s:
        yield start_s, end_s


def _pieces(start_s: float, end_s: float) -> Iterator[tuple[float, float]]:
    count = math.ceil((end_s - start_s) / LONGEST_S)
    return pairwise(np.linspace(start_s, end_s, count + 1).tolist())
