"""Steadies the answers of single windows."""

from collections.abc import Mapping
from typing import Generic, TypeVar

from domact_edge.audio.format import WINDOW_S

TYPICAL_DURATION_S = 300.0
DOUBT = 0.03  # added to every score, so that no window rules an activity out

Value = TypeVar("Value")


class Belief:
    """The forward pass of a hidden Markov model over the activities."""

    def __init__(self, hop_s: float) -> None:
        self._hop_s = hop_s
        self._chances: dict[str, float] = {}

    def update(self, scores: Mapping[str, float]) -> dict[str, float]:
        change = min(self._hop_s / TYPICAL_DURATION_S, 1)
        novelty = min(self._hop_s / WINDOW_S, 1) if self._chances else 1  # windows may overlap
        weights = {
            activity: ((1 - change) * self._chances.get(activity, 0) + change / len(scores))
            * (score + DOUBT) ** novelty
            for activity, score in scores.items()
        }
        total = sum(weights.values())
        self._chances = {activity: weight / total for activity, weight in weights.items()}
        return self._chances


class Debounce(Generic[Value]):
    """Follows a value once it has lasted."""

    def __init__(self, lasts_s: float) -> None:
        self._lasts_s = lasts_s
        self._candidate: Value | None = None
        self.since_s = 0.0
        """When the latest value was first seen."""

    def has_lasted(self, value: Value, now_s: float) -> bool:
        if value != self._candidate:
            self._candidate, self.since_s = value, now_s
        return now_s - self.since_s >= self._lasts_s
