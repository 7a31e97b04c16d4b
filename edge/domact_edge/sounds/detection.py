"""Defines what every detector reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Detection:
    """Says that a sound is there now."""

    sound: str
    confidence: float
    began_ago_s: float
    hold_s: float
    """How long the sound stays on without another detection."""
