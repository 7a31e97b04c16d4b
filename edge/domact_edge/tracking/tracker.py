"""Turns windows into activities with starts and ends."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from domact_edge.audio.format import WINDOW_S
from domact_edge.core.activities import ABSENCE
from domact_edge.core.clock import Clock, iso_time
from domact_edge.tracking.smoothing import Belief, Debounce

BELIEF_TO_START = 0.6
# Rain, a fridge or a fan can sound more like an activity than like nobody for hours, but seldom
# by this much. It was chosen on sets of recordings that the classifier did not train on.
CONVINCING_BELOW = 0.03  # the score of `absence`
CONVINCED_S = 600  # for so long after such a window, doubtful ones count too
FIRST_ANSWER_S = 60  # at the start, it waits so long for one before it says `absence`


@dataclass(frozen=True)
class Answer:
    """What the tracker needs of a window."""

    scores: dict[str, float]
    """By activity; they sum to 1."""
    cluster: int | None
    taught: bool = field(default=False, kw_only=True)
    """Whether this home has a lesson of the likeliest activity."""

    @property
    def activity(self) -> str:
        return max(self.scores, key=self.scores.__getitem__)


@dataclass(frozen=True)
class Event:
    event_type: str
    details: dict[str, Any]


class Tracker:
    def __init__(self, clock: Clock, hop_s: float, hold_s: float) -> None:
        self._clock, self._hop_s, self._hold_s = clock, hop_s, hold_s
        self._occupied_s = self._convinced_s = float("-inf")
        self.occupied_epoch_s: float | None = None
        """When someone was last heard. It is only shown and saved; the hold has its own timer."""
        self.since_s = float("-inf")
        self._reset()

    def resume_hold(self, occupied_epoch_s: float) -> None:
        """Carry the hold over a restart, so that someone who sits quietly is still in."""
        now_s = self._clock.now_s()
        if 0 <= (ago_s := self._clock.epoch_s(now_s) - occupied_epoch_s) < self._hold_s:
            self._occupied_s, self.occupied_epoch_s = now_s - ago_s, occupied_epoch_s
            self._convinced_s = self._occupied_s

    def _reset(self) -> None:
        self._belief = Belief(self._hop_s)
        # Two windows that share no sound must agree on an activity, and three on a cluster.
        self._heard: Debounce[str] = Debounce(WINDOW_S, self._hop_s)
        self._clustered: Debounce[int] = Debounce(2 * WINDOW_S, self._hop_s)
        self.activity: str | None = None
        self._confidence: float | None = None
        self._active, self._waited_s = False, 0.0
        self._since: str | None = None
        self.cluster: int | None = None

    def update(
        self, answer: Answer, means_occupied: Mapping[str, bool], doubtful: bool = False
    ) -> list[Event]:
        """Take a window. With no activity yet, one window starts one, unless it is `doubtful`."""
        now_s = self._clock.now_s()
        events: list[Event] = []
        if not self._is_credible(answer, means_occupied):
            if self.activity is None and self._waited_s < FIRST_ANSWER_S:
                self._waited_s += self._hop_s
                return events
            answer = replace(
                answer, scores={name: float(name == ABSENCE) for name in answer.scores}
            )
        chances = self._belief.update(answer.scores)
        heard = answer.activity
        lasted = self._heard.has_lasted(heard, now_s)
        first = self.activity is None and not doubtful
        if heard != self.activity and (lasted or first) and chances[heard] >= BELIEF_TO_START:
            began_s = max(self._heard.since_s - WINDOW_S, self.since_s)
            events += self._end("changed", began_s)
            self.activity, self.since_s, self._since = heard, began_s, self._label(began_s)
            details = {"activity": heard, "confidence": round(chances[heard], 3)}
            events.append(Event("activity_started", details))
        if self.activity is not None:
            self._confidence = round(chances[self.activity], 3)
            self._active = means_occupied[self.activity]
            if self._active and means_occupied[heard]:
                self._occupied_s, self.occupied_epoch_s = now_s, self._clock.epoch_s(now_s)
        if answer.cluster is None:
            return events
        settled = self._clustered.has_lasted(answer.cluster, now_s) or self.cluster is None
        if settled and answer.cluster != self.cluster:
            self.cluster = answer.cluster
            events.append(Event("cluster_changed", {"cluster": answer.cluster}))
        return events

    def interrupt(self, reason: str) -> list[Event]:
        """End what was going on, and know nothing until the next window."""
        events = self._end(reason, self._clock.now_s())
        self.since_s = self._clock.now_s()  # nothing is dated back into the gap
        self._reset()
        return events

    def state(self) -> dict[str, Any]:
        occupied = None
        if self.activity is not None:
            occupied = self._active or self._clock.now_s() - self._occupied_s < self._hold_s
        return {
            "activity": self.activity,
            "confidence": self._confidence,
            "since": self._since,
            "occupied": occupied,
            "last_occupied": self.occupied_epoch_s and iso_time(self.occupied_epoch_s),
            "cluster": self.cluster,
        }

    def _is_credible(self, answer: Answer, means_occupied: Mapping[str, bool]) -> bool:
        """Return whether a window may say that someone is in, by itself or an earlier one."""
        if not means_occupied[answer.activity]:
            return True
        if answer.taught or answer.scores.get(ABSENCE, 0) < CONVINCING_BELOW:
            self._convinced_s = self._clock.now_s()
        return self._clock.now_s() - self._convinced_s <= CONVINCED_S

    def _end(self, reason: str, ended_s: float) -> list[Event]:
        if self.activity is None:
            return []
        duration_s = round(ended_s - self.since_s, 1)
        details = {"activity": self.activity, "duration_s": duration_s, "reason": reason}
        return [Event("activity_ended", details)]

    def _label(self, at_s: float) -> str:
        return iso_time(self._clock.epoch_s(at_s))
