"""Detects the sounds that the bundle's network scores."""

from collections.abc import Container, Mapping

from domact_edge.audio.format import WINDOW_S
from domact_edge.sounds.detection import Detection

STAYING = 0.6  # of the threshold, so that a score near it does not switch the sound on and off
# Two windows without a sound end it, since talk pauses and a programme has quiet scenes. A tap
# takes one. The second less is for the jitter of a live clock.
HOLD_S, WATER_HOLD_S = 2 * WINDOW_S - 1, WINDOW_S - 1
EARLY_WATER = 0.65  # of the threshold, since a tap's first seconds score low


def network_detections(
    scores: Mapping[str, float], heard_s: float, thresholds: Mapping[str, float], on: Container[str]
) -> list[Detection]:
    """Return the sounds in the last `heard_s` seconds."""
    found = []
    for name, threshold in thresholds.items():
        starting = EARLY_WATER if name == "water" and heard_s < WINDOW_S else 1
        if scores.get(name, 0) >= threshold * (STAYING if name in on else starting):
            hold_s = WATER_HOLD_S if name == "water" else HOLD_S
            found.append(Detection(name, float(scores[name]), heard_s, hold_s))
    return found
