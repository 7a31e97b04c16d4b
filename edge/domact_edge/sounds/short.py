"""Detects taught short sounds: a quick correlation finds candidates, and a closer look decides."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from domact_edge.core.ndarrays import Floats
from domact_edge.sounds.bands import STEPS_PER_S
from domact_edge.sounds.detection import Detection, probability
from domact_edge.sounds.templates import (
    ROWS_BEFORE,
    SPAN,
    correlations,
    log_odds,
    patch_at,
    probes_of,
    rows_of,
)

CANDIDATE = 0.33  # the correlation from which a patch gets a closer look
BACKGROUND_S = 5.0
HOLD_S = 2.0  # after the sound should have ended


@dataclass(frozen=True)
class ShortSound:
    templates: Floats
    """The power in (templates, ROWS, BANDS): one for each of its first seconds, with peaks of 1."""
    seconds: int


class ShortDetector:
    """Serves one unbroken stream."""

    def __init__(self, sounds: Sequence[tuple[str, ShortSound]]) -> None:
        self._templates = np.concatenate([each.templates for _, each in sounds])
        self._owners = [
            (name, second, each.seconds)
            for name, each in sounds
            for second in range(len(each.templates))
        ]
        self._probes = probes_of(self._templates)
        self._tail: Floats | None = None

    def push(self, power: Floats) -> list[Detection]:
        """Take the next (steps, BANDS)."""
        if self._tail is None:  # a recording may begin with the sound
            quiet = np.minimum(power.min(axis=0), np.median(power))
            self._tail, self._background = np.tile(quiet, (SPAN, 1)), np.log(2 * quiet)
        joined = np.concatenate([self._tail, power])
        self._tail, rows = joined[-SPAN:], rows_of(joined)
        alike = correlations(rows, self._probes)
        found = []
        for index in np.flatnonzero(alike.max(axis=0) > CANDIDATE):
            start = int(alike[:, index].argmax())
            odds = log_odds(patch_at(rows, start), self._templates[index], np.exp(self._background))
            if odds > 0:
                name, second, seconds = self._owners[index]
                ago_s = (len(joined) - start - 2 * ROWS_BEFORE) / STEPS_PER_S + second
                hold_s = max(seconds - ago_s, 0) + HOLD_S
                found.append(Detection(name, probability(odds), ago_s, hold_s))
        # Only the rows that no later patch covers count as background.
        passed = np.log(rows[: len(power)]).sum(axis=0) - len(power) * self._background
        self._background += passed / (BACKGROUND_S * STEPS_PER_S)
        return found
