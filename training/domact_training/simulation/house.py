"""The plan of one living room with a kitchen, and the paths from its places to its arrays.

The plan and the levels are model-labelled. Only the arrays' shape is that of the SINS recordings.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyroomacoustics

from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.core.activities import ABSENCE
from domact_edge.core.ndarrays import Doubles, Floats

SIZE_M = (7.4, 4.6, 2.6)
RT60_S = 0.4
IMAGE_ORDER = 30
RESPONSE_SAMPLES = 6_400

MICROPHONES, PITCH_M = 4, 0.05
ARRAYS = (
    ((1.6, 0.15, 1.3), (1, 0, 0)),
    ((5.2, 0.15, 1.3), (1, 0, 0)),
    ((7.25, 3.4, 1.3), (0, 1, 0)),
    ((2.9, 4.45, 1.3), (1, 0, 0)),
)
"""Each array's centre, and the direction of its line, which runs along a wall."""

PLACES = {
    "stove": (0.5, 1.6, 0.95),
    "worktop": (0.5, 2.4, 0.95),
    "sink": (0.5, 3.3, 0.9),
    "fridge": (1.5, 4.1, 0.5),
    "table": (2.8, 2.0, 0.8),
    "door": (3.6, 0.5, 1.0),
    "desk": (4.4, 3.9, 0.8),
    "sofa": (5.0, 2.1, 1.0),
    "tv": (7.0, 1.7, 0.9),
    "kitchen floor": (1.6, 2.6, 0.25),
    "carpet": (6.0, 2.8, 0.25),
}
SPOTS_A_PLACE, SPOT_RADIUS_M = 3, 0.25


@dataclass(frozen=True)
class Routine:
    """How one activity goes in this house."""

    dcase_clips: int
    """How many clips the real data set has of it (Lin et al., table 3)."""
    places: tuple[str, ...]
    level_db: float
    """Over the microphones' noise, as a mean over the arrays."""
    pause_s: float
    """The mean pause between its sounds."""
    recordings: int
    """How many a session is made of."""
    moments: int
    """The longest session, in windows."""


ROUTINES = {
    ABSENCE: Routine(18_860, ("fridge",), 0, 0, 1, 6),
    "cooking": Routine(5_124, ("stove", "worktop"), 20, 0.3, 6, 3),
    "dishwashing": Routine(1_424, ("sink",), 24, 0.3, 6, 2),
    "eating": Routine(2_308, ("table",), 13, 1.0, 6, 2),
    "other": Routine(2_060, ("door", "kitchen floor", "carpet"), 14, 2.0, 4, 2),
    "social_activity": Routine(4_944, ("sofa", "table"), 24, 0.6, 3, 3),
    "vacuum_cleaner": Routine(972, ("kitchen floor", "carpet"), 36, 0, 1, 2),
    "watching_tv": Routine(18_648, ("tv",), 22, 0.1, 6, 6),
    "working": Routine(18_644, ("desk",), 10, 1.5, 8, 6),
}


def microphone_positions() -> Doubles:
    """Return the positions in metres, as (arrays, microphones, 3)."""
    centres, directions = np.array(ARRAYS).transpose(1, 0, 2)
    along = (np.arange(MICROPHONES) - (MICROPHONES - 1) / 2) * PITCH_M
    return np.asarray(centres[:, None] + along[:, None] * directions[:, None])


@cache
def responses(place: str, spot: int) -> Floats:
    """Return the impulse responses from one spot of a place, as (arrays * microphones, samples).

    Their mean energy is 1, so an array near the place hears it louder than the others.
    """
    angle = 2 * np.pi * spot / SPOTS_A_PLACE
    offset = SPOT_RADIUS_M * np.array([np.cos(angle), np.sin(angle), 0])
    absorption, _ = pyroomacoustics.inverse_sabine(RT60_S, SIZE_M)
    room = pyroomacoustics.ShoeBox(
        SIZE_M,
        SAMPLE_RATE_HZ,
        materials=pyroomacoustics.Material(absorption),
        max_order=IMAGE_ORDER,
    )
    room.add_microphone_array(microphone_positions().reshape(-1, 3).T)
    room.add_source(PLACES[place] + offset)
    room.compute_rir()
    heard = np.array([sources[0][:RESPONSE_SAMPLES] for sources in room.rir])
    return np.asarray(heard / np.sqrt((heard**2).sum(axis=1).mean()), np.float32)
