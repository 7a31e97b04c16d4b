"""Weighs the evidence for one activity against another.

The classifier's errors come in runs, so evidence is not summed as if windows were independent. It
is the mean log ratio of the two scores over a stretch, times a weight that grows slowly with the
stretch's length.
"""

import math
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from domact_edge.audio.format import WINDOW_S
from domact_edge.core.ndarrays import Doubles

# Chosen on simulated days, with the thresholds of `routine.py`.
DOUBT = 0.001  # added to every score, so that nothing rules an activity out
SHORT_POWER, LONG_POWER = 0.2, 0.3  # of the length in windows, under and over one
PATIENCE_S = 150  # adds 1 to the weight, so that a steady lead wins in the end
LONGEST_S = 600


class Stretch(NamedTuple):
    nepers: float
    began_s: float


def weight(seconds: Doubles) -> Doubles:
    """Return what so much sound counts for. A window counts for 1."""
    windows = seconds / WINDOW_S
    longer = windows**LONG_POWER + (seconds - WINDOW_S) / PATIENCE_S
    return np.where(windows < 1, windows**SHORT_POWER, longer)


def log_ratio(scores: Mapping[str, float], candidate: str, rival: str) -> float:
    return math.log((scores.get(candidate, 0) + DOUBT) / (scores.get(rival, 0) + DOUBT))


class Evidence:
    """Holds the scores of the last windows. It counts windows, which may arrive in a burst."""

    def __init__(self, hop_s: float) -> None:
        self._spans_s = WINDOW_S + hop_s * np.arange(1 + math.ceil(LONGEST_S / hop_s), dtype=float)
        self._weights = weight(self._spans_s) / np.arange(1, len(self._spans_s) + 1)
        self._windows: deque[tuple[float, Mapping[str, float]]] = deque(maxlen=len(self._spans_s))

    def add(self, scores: Mapping[str, float], began_s: float) -> None:
        self._windows.appendleft((began_s, scores))

    def clear(self) -> None:
        self._windows.clear()

    def strongest(self, candidate: str, rival: str, shortest_s: float) -> Stretch:
        """Return the stretch up to now that speaks most for the candidate, of those long enough."""
        ratios = [log_ratio(scores, candidate, rival) for _, scores in self._windows]
        nepers = np.cumsum(ratios) * self._weights[: len(ratios)]
        nepers[self._spans_s[: len(ratios)] < shortest_s] = -math.inf
        return Stretch(float(nepers.max()), self._windows[int(nepers.argmax())][0])
