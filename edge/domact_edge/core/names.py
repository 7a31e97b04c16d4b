"""Compares and checks the names that users give to activities and sounds."""

import difflib
import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

from domact_edge.core.activities import ACTIVITIES
from domact_edge.core.errors import DomactError

LONGEST = 64
SIMILAR_FROM, MOST_LETTERS_OFF, SHORTEST_STEM = 0.8, 2, 4
RESERVED = {"none", "unknown", "unavailable"}  # Home Assistant reads these as no state


class Names(NamedTuple):
    """All that a home can hear."""

    activities: tuple[str, ...] = ()
    sounds: tuple[str, ...] = ()
    taught_sounds: tuple[str, ...] = ()
    """Those among the sounds that have a lesson."""

    def together_with(self, other: "Names") -> "Names":
        return Names(*(tuple(dict.fromkeys(a + b)) for a, b in zip(self, other, strict=True)))


def snake_case(name: str) -> str:
    """Return the name in lower case, with underscores for its spaces and dashes."""
    return "_".join(unicodedata.normalize("NFC", name).casefold().replace("-", " ").split())


def name_key(name: str) -> str:
    """Return what `Watching TV`, `WatchingTV` and `watching_tv` have in common."""
    return snake_case(name).replace("_", "")


def find_name(text: str, known: Collection[str]) -> str | None:
    """Return the known name that the text means. One with the same word breaks comes first."""
    for fold in (snake_case, name_key):
        if match := next((each for each in known if fold(each) == fold(text)), None):
            return match
    return None


def fold_name(name: str) -> str:
    """Return the name as a model's label: a standard activity's own, or else in snake case."""
    return find_name(name, ACTIVITIES) or snake_case(name)


def activity_name(text: str, known: Collection[str], what: str = "an activity") -> str:
    """Return the known activity that the text means, or else the tidied text as a new one."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    unprintable = any(unicodedata.category(each) in ("Cc", "Cs") for each in name)
    if not 0 < len(name) <= LONGEST or unprintable:
        raise DomactError(f"{what} needs a name of 1 to {LONGEST} printable characters")
    if snake_case(name) in RESERVED:
        raise DomactError(f"{name} means 'no state' to Home Assistant; choose another name")
    return find_name(name, known) or name


def similar_name(text: str, known: Collection[str]) -> str | None:
    """Return the known name that a new one was probably meant to be.

    That is one which it misspells (`cookign`), or of which it is a word (`TV`) or a word's
    beginning (`vacuum`). Names that differ in a number, or by further words, are meant to differ.
    """
    key = name_key(text)
    if not key or find_name(text, known):
        return None
    others = {
        name_key(n): n for n in known if re.findall(r"\d+", name_key(n)) == re.findall(r"\d+", key)
    }
    for close in difflib.get_close_matches(key, others, cutoff=SIMILAR_FROM):
        if abs(len(close) - len(key)) <= MOST_LETTERS_OFF:
            return others[close]
    for name in others.values():
        words = snake_case(name).split("_")
        if key in words or any(len(key) >= SHORTEST_STEM and w.startswith(key) for w in words):
            return name
    return None


def folder_name(activity: str) -> str:
    """Return the name escaped so that it cannot act as a path. `unquote` undoes this."""
    return "".join(f"%{ord(each):02X}" if each in "%/\\." else each for each in activity)


def counted(number: int, noun: str) -> str:
    """Return the number with its noun, such as `1 lesson` or `2 lessons`."""
    return f"{number} {noun}{'' if number == 1 else 's'}"
