"""Steadies the answers of single windows."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from domact_edge.audio.format import WINDOW_S
from domact_edge.core.ndarrays import Doubles

# How long each activity lasted and what followed it, over three days of the SINS data set.
ROUTINE = Path(__file__).with_name("routine.json")
NEW_ACTIVITY = {"mean_s": 600, "followed_by": {}}
UNSEEN_CHANGES = 0.5  # counted for every change, since other homes have other habits
DOUBT = 0.02  # added to every score, so that no window rules an activity out

Value = TypeVar("Value")


def transitions(activities: list[str], hop_s: float) -> Doubles:
    """Return the chance of going from a row's activity to a column's within a hop."""
    routine = json.loads(ROUTINE.read_bytes())
    routines = [routine.get(name, NEW_ACTIVITY) for name in activities]
    counts = np.array([[each["followed_by"].get(to, 0) for to in activities] for each in routines])
    following = (counts + UNSEEN_CHANGES) * (1 - np.eye(len(activities)))
    following /= following.sum(axis=1, keepdims=True)
    stays = np.exp([-hop_s / each["mean_s"] for each in routines])
    return np.asarray(np.diag(stays) + (1 - stays)[:, None] * following, float)


class Belief:
    """Runs the forward pass of a hidden Markov model over the activities."""

    def __init__(self, hop_s: float) -> None:
        self._hop_s = hop_s
        self._chances: dict[str, float] = {}

    def update(self, scores: Mapping[str, float]) -> dict[str, float]:
        if list(scores) != list(self._chances):  # the first window, or a lesson added an activity
            self._transitions = transitions(list(scores), self._hop_s)
        weights = np.array(list(scores.values())) + DOUBT
        if self._chances:
            novelty = min(self._hop_s / WINDOW_S, 1)  # windows may overlap
            before = np.array([self._chances.get(name, 1e-9) for name in scores])
            weights = before @ self._transitions * weights**novelty
        self._chances = dict(zip(scores, (weights / weights.sum()).tolist(), strict=True))
        return self._chances


class Debounce(Generic[Value]):
    """Follows a value once it has lasted. It counts windows, which may arrive in a burst."""

    def __init__(self, lasts_s: float, hop_s: float) -> None:
        self._needed = 1 + math.ceil(lasts_s / hop_s)
        self._candidate: Value | None = None
        self._windows = 0
        self.since_s = 0.0
        """When the latest value was first seen."""

    def has_lasted(self, value: Value, now_s: float) -> bool:
        if value != self._candidate:
            self._candidate, self._windows, self.since_s = value, 0, now_s
        self._windows += 1
        return self._windows >= self._needed
