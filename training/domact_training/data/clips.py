"""A recording and what is known about it."""

from dataclasses import dataclass

SOUND_JOINER = "+"
UNLABELLED = "unlabelled"
"""The name of a folder whose clips have no label."""
TAGS = ("talk", "tv", "water", "machine")
"""Sounds that can go on beside any activity, and beside each other."""
NO_TAGS = "none"


@dataclass(frozen=True, slots=True)
class Clip:
    file: str
    """Not a Path, which takes four times the memory."""
    activity: str
    """Empty when the clip has no label."""
    sound: str = ""
    """A finer label, such as `blender` within `cooking`; several are joined by `+`."""
    group: str = ""
    """Who, where or in which session recorded it. No split separates a group."""
    fold: str = ""
    dataset: str = ""
    tags: str = ""
    """Which of `TAGS` can be heard, joined by `+`, or `none`. It is empty when that is unknown."""


@dataclass(frozen=True, slots=True)
class FirstChannel(Clip):
    """A clip whose features come from its first working channel alone."""
