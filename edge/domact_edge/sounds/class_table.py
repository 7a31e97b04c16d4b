"""Says which of the sound model's classes speak for each built-in sound, and which against it.

The thresholds come from 16 hours of other sound, made of recordings that the benchmarks do not use.
Those of `alarm` and `baby_crying` lie well over its highest score, since new recordings score
higher. It starts `dog` once, and each of the rest at most about once an hour.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class ClassSound:
    """A look scores its best class less its best rival. A sound scores the mean of some looks."""

    classes: tuple[str, ...]
    threshold: float
    looks: int = 1
    """How many are averaged. They are a quarter of a second apart."""
    hold_s: float = 5.0
    rivals: tuple[str, ...] = ()
    """Classes that the model scores too when it takes another sound for this one."""
    rival_weight: float = 1.0
    rival_memory: float = 0.0
    """The share of a rival's score that still counts one look later."""
    hints: tuple[str, ...] = ()
    """Wider classes that make a second worth a closer look."""


FARM = "Livestock, farm animals, working animals"
DISHES = ("Dishes, pots, and pans", "Cutlery, silverware")
CLASS_SOUNDS = {
    "alarm": ClassSound(
        ("Alarm", "Alarm clock", "Smoke detector, smoke alarm", "Fire alarm", "Buzzer"),
        threshold=0.2,
        looks=8,
        hold_s=10,
        rivals=(
            *("Vehicle", "Emergency vehicle", "Civil defense siren", "Bird", "Insect", FARM),
            *("Microwave oven", "Doorbell", "Tick-tock"),
        ),
        rival_memory=0.92,
        hints=("Beep, bleep",),
    ),
    "doorbell": ClassSound(
        ("Doorbell", "Ding-dong", "Ding"),
        threshold=0.025,
        looks=4,
        rivals=("Alarm clock", "Church bell", "Bicycle bell", "Chink, clink", *DISHES),
        rival_memory=0.99,
        hints=("Chime", "Bell"),
    ),
    "knock": ClassSound(
        ("Knock",),
        threshold=0.05,
        looks=4,
        rivals=(
            *("Walk, footsteps", "Chopping (food)", "Sliding door", "Typing", *DISHES),
            *("Cupboard open or close", "Drawer open or close"),
        ),
        rival_memory=0.99,
        hints=("Door", "Tap"),
    ),
    "baby_crying": ClassSound(
        ("Baby cry, infant cry", "Crying, sobbing"),
        threshold=0.14,
        looks=12,
        hold_s=15,
        rivals=("Cat", "Laughter", "Gasp", "Door", "Creak", "Squeak", FARM),
        rival_weight=0.25,
    ),
    "dog": ClassSound(
        ("Bark", "Bow-wow", "Yip"),
        threshold=0.165,
        looks=8,
        hold_s=10,
        rivals=(
            *("Cat", "Bird", "Pig", "Crying, sobbing", "Laughter", "Cough", "Sneeze"),
            *("Snoring", "Chewing, mastication", "Crunch", FARM),
        ),
        rival_weight=0.3,
        rival_memory=0.92,
        hints=("Dog",),
    ),
    "glass_breaking": ClassSound(
        ("Shatter", "Breaking", "Smash, crash"),
        threshold=0.05,
        looks=4,
        rivals=("Keys jangling", "Coin (dropping)", "Rub", "Stir", "Water tap, faucet", *DISHES),
        rival_memory=0.99,
        hints=("Glass",),
    ),
}
