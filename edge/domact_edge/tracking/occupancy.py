"""Decides whether anyone is in the room."""

import math

from domact_edge.audio.format import WINDOW_S
from domact_edge.core.activities import ABSENCE
from domact_edge.core.clock import Clock

# Rain, a fridge or a fan can sound more like an activity than like nobody for hours, but seldom
# by this much. These scores of `absence` were chosen on recordings that the classifier did not
# train on.
CONVINCING_BELOW = 0.03
CONVINCED_S = 600  # for so long after such a window, doubtful ones count too
# Under these, one answer is believed at once. Rain, engines and sirens pass for the activities
# that sound steady, and seldom for those of hands, feet and voices.
CLEAR_BELOW, STEADY_CLEAR_BELOW = 0.02, 0.005
STEADY = "cooking", "dishwashing", "vacuum_cleaner", "watching_tv"


def is_clearly_someone(scores: dict[str, float]) -> bool:
    """Return whether one answer of the classifier, before any lesson, shows that someone is in."""
    steady = sum(scores.get(name, 0) for name in STEADY) > 0.5
    return scores.get(ABSENCE, 0) < (STEADY_CLEAR_BELOW if steady else CLEAR_BELOW)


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

    @property
    def is_convinced(self) -> bool:
        """Whether a window has lately been clear enough for doubtful ones to count."""
        return self._clock.now_s() - self._convinced_s <= CONVINCED_S

    @property
    def is_held(self) -> bool:
        return self._clock.now_s() < self._until_s
