"""Scene priors: what the simulator assumes about homes. Names that it does not know get defaults.

These tables are model-labelled. Sounds go by the names that ESC-50 and Kitchen20 give them.
"""

from dataclasses import dataclass

from domact_edge.core.activities import ABSENCE

TV, TALK = "watching_tv", "social_activity"


@dataclass(frozen=True)
class ScenePrior:
    """Says how one activity sounds."""

    over_floor_db: tuple[float, float] = (6, 36)
    """How far above the room's noise it is heard."""
    longest_pause_s: float = 2.5
    """The most that the mean pause between its sounds can be."""
    moves: bool = False
    voices_behind: float = 0.08
    """How often the TV or talk goes on meanwhile."""
    brief: float = 0.0
    """How often it consists of single events, such as a fork on a plate."""
    incidental: tuple[str, ...] = ()
    """Sounds of other activities, or of none, that go with it."""
    incidental_db: tuple[float, float] = (-18, -5)


FIDGETING = ("book", "chair", "coughing", "cutlery", "drawer", "footsteps", "mouse_click", "plates")
PRIORS = {
    ABSENCE: ScenePrior((-8, 28), 1.5, voices_behind=0),
    "cooking": ScenePrior(
        (7, 38),
        1.2,
        voices_behind=0.22,
        incidental=("can_opening", "cupboard", "cutlery", "drawer", "plates", "stove_fan"),
    ),
    "dishwashing": ScenePrior(
        (10, 40),
        1.0,
        voices_behind=0.22,
        incidental=("cutlery", "hand_washing", "pouring_water", "water_drops"),
        incidental_db=(-12, 0),
    ),
    "eating": ScenePrior(
        (2, 32),
        2.0,
        voices_behind=0.25,
        brief=0.45,
        incidental=("breathing", "chair", "plates"),
        incidental_db=(-14, -3),
    ),
    "other": ScenePrior((4, 36), 2.5, moves=True, voices_behind=0.05, brief=0.1),
    TALK: ScenePrior(
        (8, 40), 1.0, moves=True, voices_behind=0, incidental=FIDGETING, incidental_db=(-30, -14)
    ),
    "vacuum_cleaner": ScenePrior(
        (18, 48), 0, incidental=("chair", "cupboard", "footsteps"), incidental_db=(-22, -8)
    ),
    TV: ScenePrior((8, 38), 0.7, voices_behind=0, incidental=FIDGETING, incidental_db=(-32, -18)),
    "working": ScenePrior(
        (0, 30), 2.0, voices_behind=0.07, brief=0.15, incidental=("breathing", "chair", "coughing")
    ),
}

OUTDOORS = frozenset({
    "airplane", "car_horn", "chainsaw", "chirping_birds", "church_bells", "cow", "crickets", "crow",
    "engine", "fireworks", "frog", "helicopter", "hen", "insects", "rain", "rooster", "sea_waves",
    "sheep", "siren", "street", "thunderstorm", "train", "wind",
})  # fmt: skip
FAINT = OUTDOORS | {"clock_tick", "fridge", "water_drops"}
"""Seldom loud when heard across a room."""

NOBODY_NEEDED = OUTDOORS | {"cat", "clock_alarm", "dog", "stove_fan", "water_drops"}
"""Unlabelled sounds that an empty home has too, and so count as absence."""

PROMINENCE = {
    **dict.fromkeys(NOBODY_NEEDED, 0.25),
    "cat": 0.8,
    "chainsaw": 0.1,
    "chirping_birds": 0.8,
    "clock_alarm": 0.6,
    "dog": 0.9,
    "fireworks": 0.1,
    "rain": 0.8,
    "stove_fan": 0.8,
    "thunderstorm": 0.5,
    "wind": 0.5,
    "dishwasher": 2.0,
    "fridge": 1.6,
    "washing_machine": 2.5,
    "room_tone": 2.0,
    "frying_pan": 1.8,
    "blender": 1.3,
    "microwave": 1.1,
    "peel": 0.7,
    "clock_tick": 0.8,
    "clean_dishes": 2.0,
    "water_flowing": 1.4,
    "eat": 1.6,
    "cutlery": 1.3,
    "keyboard_typing": 1.8,
    "footsteps": 2.2,
    "conversation": 4.0,
    "dialogue": 1.2,
    "speech": 2.0,
    "laughing": 0.4,
    "home_noise": 12.0,
    "effect": 3.0,
}
"""How much of its activity's time a sound fills, against the usual 1."""

SOUNDS_OF_TAG = {
    "water": {"clean_dishes", "hand_washing", "pouring_water", "toilet_flush", "water_flowing"},
    "machine": {
        *("aircon", "blender", "boiler", "dishwasher", "juicer", "microwave", "stove_fan"),
        *("vacuum_cleaner", "washing_machine"),
    },
}
TAG_OF_ACTIVITY = {TALK: "talk", TV: "tv"}
