"""Decides whether anyone is in the room."""

import math
from collections.abc import Mapping

from domact_edge.audio.format import WINDOW_S
from domact_edge.core.activities import ABSENCE, HANDS_ON, TALKING, VOICES, WATCHING_TV
from domact_edge.core.clock import Clock

# Rain, a fridge or a fan can sound more like an activity than like nobody for hours, but seldom
# by this much. These scores of `absence` were chosen on recordings that the classifier did not
# train on.
CONVINCING_BELOW = 0.03
# Engines, rain, birds and cats pass for these activities.
ENTERING_BELOW = dict.fromkeys((*HANDS_ON, *VOICES, "vacuum_cleaner"), 0.007)
ENTERING_WITH_MUSIC_BELOW = 0.002  # bells and birdsong pass for a TV that has no voices
CLEAR_SHARE = 0.45  # of those scores; under it, one answer is enough
# For so long after a convincing answer, doubtful ones count too.
CONVINCED_S, CONVINCED_IF_EMPTY_S = 600, 60


def entering_limit(scores: Mapping[str, float]) -> float:
    """Return the score of `absence` under which this answer can end an empty room."""
    if _is_music(scores):
        return ENTERING_WITH_MUSIC_BELOW
    return ENTERING_BELOW.get(max(scores, key=scores.__getitem__), CONVINCING_BELOW)


def is_clearly_someone(scores: Mapping[str, float]) -> bool:
    """Return whether one answer of the classifier, before any lesson, shows that someone is in."""
    return not _is_music(scores) and scores.get(ABSENCE, 0) < CLEAR_SHARE * entering_limit(scores)


def _is_music(scores: Mapping[str, float]) -> bool:
    """Return whether the answer is the TV, with less of talk in it than of an empty room."""
    is_tv = max(scores, key=scores.__getitem__) == WATCHING_TV
    return is_tv and scores.get(TALKING, 1) < scores.get(ABSENCE, 0)


class Occupancy:
    def __init__(self, clock: Clock, hold_s: float) -> None:
        self._clock, self._hold_s = clock, hold_s
        self._until_s = self._convinced_s = -math.inf
        self.epoch_s: float | None = None
        """When someone was last heard. It is only shown and saved; the hold has its own timer."""

    def resume(self, epoch_s: float) -> None:
        """Carry the hold over a restart, so that someone who sits quietly is still in."""
        now_s = self._clock.now_s()
        if 0 <= (ago_s := self._clock.epoch_s(now_s) - epoch_s) < self._hold_s:
            self._convinced_s, self.epoch_s = now_s - ago_s, epoch_s
            self._until_s = now_s - ago_s + self._hold_s

    def convince(self) -> None:
        self._convinced_s = self._clock.now_s()

    def hear_someone(self, unnamed: bool = False) -> None:
        """Start the hold anew. Until an activity is named, it lasts at least a window."""
        now_s = self._clock.now_s()
        self._until_s = max(self._until_s, now_s + max(self._hold_s, unnamed * WINDOW_S))
        self.epoch_s = self._clock.epoch_s(now_s)

    def is_convinced(self, is_empty: bool) -> bool:
        """Return whether an answer has lately been clear enough for doubtful ones to count."""
        lasts_s = CONVINCED_IF_EMPTY_S if is_empty else CONVINCED_S
        return self._clock.now_s() - self._convinced_s <= lasts_s

    @property
    def is_held(self) -> bool:
        return self._clock.now_s() < self._until_s
