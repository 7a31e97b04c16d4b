"""Turns answers into activities with starts and ends."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from domact_edge.audio.format import WINDOW_S
from domact_edge.core.activities import ABSENCE
from domact_edge.core.clock import Clock, iso_time
from domact_edge.tracking.debounce import Debounce
from domact_edge.tracking.evidence import Evidence, log_ratio, weight
from domact_edge.tracking.occupancy import CONVINCING_BELOW, Occupancy, entering_limit
from domact_edge.tracking.routine import threshold

FIRST_NEPERS = 1.0  # over the runner-up, when there is no activity yet
LOOK_NEPERS = 4.4  # the least with which a look replaces one activity by another
FIRST_ANSWER_S = 60  # at the start, it waits so long for someone before it says `absence`
STRADDLING_S = 3  # a window with more than this of the activity before is no evidence
CONFIDENCE_S = 30  # the time over which the published confidence follows the scores


@dataclass(frozen=True)
class Answer:
    """What the tracker needs of a window, or of an early look at less."""

    scores: dict[str, float]
    """By activity; they sum to 1."""
    cluster: int | None
    taught: bool = field(default=False, kw_only=True)
    """Whether this home has a lesson of the likeliest activity."""
    someone: bool = field(default=False, kw_only=True)
    """Whether this answer alone shows that someone is in."""

    @property
    def activity(self) -> str:
        return max(self.scores, key=self.scores.__getitem__)


def nobody(activities: Iterable[str], cluster: int | None = None) -> Answer:
    """Return the answer that the room is surely empty."""
    return Answer({name: float(name == ABSENCE) for name in activities}, cluster)


@dataclass(frozen=True)
class Event:
    event_type: str
    details: dict[str, Any]


class Tracker:
    def __init__(self, clock: Clock, hop_s: float, hold_s: float) -> None:
        self._clock, self._hop_s = clock, hop_s
        self.occupancy = Occupancy(clock, hold_s)
        self.since_s = -math.inf
        self._reset()

    def _reset(self) -> None:
        self._evidence = Evidence(self._hop_s)
        self._clustered: Debounce[int] = Debounce(2 * WINDOW_S, self._hop_s)
        self.activity: str | None = None
        self._confidence = self._waited_s = 0.0
        self._active = False
        self._since: str | None = None
        self.cluster: int | None = None

    @property
    def is_empty(self) -> bool:
        """Whether the room is known to be unoccupied."""
        return self.activity is not None and not (self._active or self.occupancy.is_held)

    def update(
        self, answer: Answer, means_occupied: Mapping[str, bool], doubtful: bool = False
    ) -> list[Event]:
        """Take a window. One that is `doubtful` cannot be the first sign of anyone by itself."""
        if means_occupied[answer.activity] and not self._is_credible(answer):
            if self.activity is None and self._waited_s < FIRST_ANSWER_S:
                self._waited_s += self._hop_s
                return []
            answer = nobody(answer.scores, answer.cluster)
        events, began_s = [], self._clock.now_s() - WINDOW_S
        if self.activity is None or began_s >= self.since_s - STRADDLING_S:
            self._evidence.add(answer.scores, began_s)
            events = self._weigh_windows(answer, means_occupied, doubtful)
        if self.activity is not None:
            share = min(self._hop_s / CONFIDENCE_S, 1)
            self._confidence += share * (answer.scores.get(self.activity, 0) - self._confidence)
            self._active = means_occupied.get(self.activity, False)
        if means_occupied[answer.activity] and (self._active or (answer.someone and not doubtful)):
            self.occupancy.hear_someone(unnamed=not self._active)
        return events + self._follow_cluster(answer.cluster)

    def look(
        self, answer: Answer, means_occupied: Mapping[str, bool], heard_s: float
    ) -> list[Event]:
        """Take an early answer for the seconds since the sound changed.

        It can start only an activity that someone does, since people pause.
        """
        heard = answer.activity
        if self.activity is None or not means_occupied[heard]:
            return []
        if answer.someone:
            self.occupancy.convince()
            self.occupancy.hear_someone(unnamed=not self._active)
        if heard == self.activity or not (self._active or answer.someone):
            return []
        nepers = weight(np.array(heard_s)) * log_ratio(answer.scores, heard, self.activity)
        if nepers < max(self._threshold(heard, means_occupied), LOOK_NEPERS * self._active):
            return []
        return self._start(answer, True, self._clock.now_s() - heard_s)

    def interrupt(self, reason: str) -> list[Event]:
        """End what was going on, and know nothing until the next window."""
        events = self._end(reason, self._clock.now_s())
        self.since_s = self._clock.now_s()  # nothing is dated back into the gap
        self._reset()
        return events

    def state(self) -> dict[str, Any]:
        known, occupancy = self.activity is not None, self.occupancy
        return {
            "activity": self.activity,
            "confidence": round(self._confidence, 3) if known else None,
            "since": self._since,
            "occupied": self._active or occupancy.is_held if known else None,
            "last_occupied": occupancy.epoch_s and iso_time(occupancy.epoch_s),
            "cluster": self.cluster,
        }

    def _is_credible(self, answer: Answer) -> bool:
        """Return whether a window may say that someone is in, by itself or an earlier answer."""
        is_empty = self.is_empty and answer.activity != self.activity
        limit = entering_limit(answer.scores) if is_empty else CONVINCING_BELOW
        convincing = answer.taught or answer.someone or answer.scores.get(ABSENCE, 0) < limit
        if convincing and (answer.someone or not is_empty):
            self.occupancy.convince()
        return convincing or self.occupancy.is_convinced(is_empty)

    def _weigh_windows(
        self, answer: Answer, means_occupied: Mapping[str, bool], doubtful: bool
    ) -> list[Event]:
        if (heard := answer.activity) == self.activity:
            return []
        if self.activity is None:
            others = (name for name in answer.scores if name != heard)
            rival = max(others, key=answer.scores.__getitem__, default="")
            needed, needs_two = FIRST_NEPERS, doubtful
        else:
            rival, needed = self.activity, self._threshold(heard, means_occupied)
            enters = means_occupied[heard] and self.is_empty
            needs_two = enters and (doubtful or not answer.someone)
        stretch = self._evidence.strongest(heard, rival, (1 + needs_two) * WINDOW_S)
        if stretch.nepers < needed:
            return []
        return self._start(answer, means_occupied[heard], stretch.began_s)

    def _threshold(self, candidate: str, activities: Mapping[str, bool]) -> float:
        if self.activity is None or self.activity not in activities:  # it has just been forgotten
            return FIRST_NEPERS
        unheard = math.log(max(self._hop_s / WINDOW_S, 1))  # more can happen between such windows
        return threshold(self.activity, candidate) - unheard

    def _start(self, answer: Answer, active: bool, began_s: float) -> list[Event]:
        began_s = max(began_s, self.since_s)
        events = self._end("changed", began_s)
        self.activity, self._active, self.since_s = answer.activity, active, began_s
        self._since = iso_time(self._clock.epoch_s(began_s))
        self._confidence = answer.scores[self.activity]
        self._evidence.clear()
        if active:
            self.occupancy.convince()
        details = {"activity": self.activity, "confidence": round(self._confidence, 3)}
        return [*events, Event("activity_started", details)]

    def _end(self, reason: str, ended_s: float) -> list[Event]:
        if self.activity is None:
            return []
        duration_s = round(ended_s - self.since_s, 1)
        details = {"activity": self.activity, "duration_s": duration_s, "reason": reason}
        return [Event("activity_ended", details)]

    def _follow_cluster(self, cluster: int | None) -> list[Event]:
        if cluster is None:
            return []
        settled = self._clustered.has_lasted(cluster) or self.cluster is None
        if not settled or cluster == self.cluster:
            return []
        self.cluster = cluster
        return [Event("cluster_changed", {"cluster": cluster})]
