"""Defines what every detector reports."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Detection:
    """Says that a sound is there now."""

    sound: str
    confidence: float
    began_ago_s: float
    hold_s: float
    """How long the sound stays on without another detection."""


def probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))
