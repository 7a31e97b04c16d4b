"""What the simulator knows about homes. Activities and sounds that it does not know get defaults.

These tables are model-labelled. Sounds go by the names that ESC-50 and Kitchen20 give them.
"""

from dataclasses import dataclass

from domact_edge.core.activities import ABSENCE

TV, TALK = "watching_tv", "social_activity"


@dataclass(frozen=True)
class Habit:
    over_floor_db: tuple[float, float] = (6, 36)
    """How far above the room's noise it is heard."""
    longest_pause_s: float = 2.5
    """The most that the mean pause between its sounds can be."""
    moves: bool = False
    voices_behind: float = 0.08
    """How often the TV or talk goes on meanwhile."""


HABITS = {
    ABSENCE: Habit((-8, 28), 0.3, voices_behind=0),
    "cooking": Habit((9, 38), 1.2, voices_behind=0.22),
    "dishwashing": Habit((12, 40), 1.2, voices_behind=0.22),
    "eating": Habit((5, 32), 2.0, voices_behind=0.33),
    "other": Habit((7, 36), 2.5, moves=True, voices_behind=0.05),
    TALK: Habit((12, 40), 1.5, moves=True, voices_behind=0),
    "vacuum_cleaner": Habit((22, 48), 0),
    TV: Habit((10, 36), 0.15, voices_behind=0),
    "working": Habit((3, 30), 2.5, voices_behind=0.05),
}

OUTDOORS = frozenset({
    "airplane", "car_horn", "chirping_birds", "church_bells", "cow", "crickets", "crow", "engine",
    "frog", "helicopter", "hen", "insects", "rain", "rooster", "sheep", "siren", "street",
    "thunderstorm", "train", "wind",
})  # fmt: skip
FAINT = OUTDOORS | {"clock_tick", "fridge"}
"""Seldom loud when heard across a room."""

NOBODY_NEEDED = OUTDOORS | {"cat", "clock_alarm", "dog", "stove_fan"}
"""Unlabelled sounds that an empty home has too, and so count as absence."""

PROMINENCE = {
    **dict.fromkeys(NOBODY_NEEDED, 0.22),
    "cat": 0.5,
    "chirping_birds": 0.8,
    "clock_alarm": 0.5,
    "dog": 0.5,
    "rain": 0.8,
    "stove_fan": 0.8,
    "dishwasher": 2.0,
    "fridge": 2.0,
    "washing_machine": 2.5,
    "room_tone": 2.0,
    "frying_pan": 1.8,
    "blender": 1.3,
    "microwave": 1.3,
    "peel": 0.7,
    "clock_tick": 0.8,
    "clean_dishes": 2.0,
    "eat": 1.6,
    "cutlery": 1.3,
    "keyboard_typing": 1.8,
    "footsteps": 1.6,
    "conversation": 4.0,
    "speech": 2.0,
    "laughing": 0.6,
}
"""How much of its activity's time a sound fills, against the usual 1."""
