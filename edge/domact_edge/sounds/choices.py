"""Lists the built-in sounds, and applies the setting that adds to them or changes them."""

import difflib
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from domact_edge.core.errors import DomactError
from domact_edge.core.names import name_key
from domact_edge.sounds.class_table import CLASS_SOUNDS, ClassSound

OFF = "off"
ADDED_THRESHOLD = 0.5
MOST_CHOICES = 100

Choices = Mapping[str, float | None]
"""Thresholds by name, as the user wrote it. None keeps the usual one; infinity turns it off."""

log = logging.getLogger(__name__)


NETWORK_THRESHOLDS = {"talk": 0.5, "tv": 0.5, "water": 0.4, "machine": 0.5}
BUILT_IN = (*NETWORK_THRESHOLDS, *CLASS_SOUNDS)


def parse_choices(entries: Iterable[str]) -> Choices:
    """Read the setting's entries: `NAME`, `NAME=THRESHOLD` or `NAME=off`."""
    choices: dict[str, float | None] = {}
    for entry in entries:
        name, has_value, value = (part.strip() for part in entry.partition("="))
        try:
            is_off = value.casefold() == OFF
            threshold = float("inf" if is_off else value.replace(",", ".")) if has_value else None
            if not name or not (is_off or threshold is None or 0 < threshold <= 1):
                raise ValueError
        except ValueError:
            raise DomactError(
                f"cannot read the sound {entry[:80]!r}; give NAME, NAME={OFF}, or NAME=THRESHOLD "
                "with a threshold over 0 and at most 1"
            ) from None
        choices[name] = threshold
        if len(choices) > MOST_CHOICES:
            raise DomactError(f"at most {MOST_CHOICES} sounds can be set; leave some out")
    return choices


def apply_choices(
    choices: Choices, class_names: Sequence[str]
) -> tuple[dict[str, float], dict[str, ClassSound]]:
    """Return the thresholds of the network's sounds, and the sounds of the sound model.

    `class_names` are the sound model's, and empty without one.
    """
    thresholds, sounds = dict(NETWORK_THRESHOLDS), dict(CLASS_SOUNDS)
    meanings = _meanings(class_names)
    for text, threshold in choices.items():
        if (name := meanings.get(_key(text))) is None:
            _refuse(text, meanings, bool(class_names))
        elif name in thresholds:
            thresholds[name] = threshold or thresholds[name]
        elif name in CLASS_SOUNDS:
            sounds[name] = replace(sounds[name], threshold=threshold or sounds[name].threshold)
        else:
            sounds[_sound_name(name, class_names)] = ClassSound(
                (name,), threshold or ADDED_THRESHOLD
            )
    return thresholds, {
        name: each for name, each in sounds.items() if class_names and each.threshold <= 1
    }


def _key(name: str) -> str:
    return name_key(re.sub(r"\W", " ", name))


def _meanings(class_names: Sequence[str]) -> dict[str, str]:
    """Return the sound or class that each key means. `Beep, bleep` answers to either word too."""
    parts = {_key(part): name for name in reversed(class_names) for part in name.split(",")}
    return parts | {_key(name): name for name in (*class_names, *BUILT_IN)}


def _sound_name(class_name: str, class_names: Sequence[str]) -> str:
    """Return a class's name in snake case, up to its first comma if that still means it."""
    start = class_name.partition(",")[0]
    is_enough = _meanings(class_names)[_key(start)] == class_name and "(" not in start
    return "_".join(re.findall(r"\w+", (start if is_enough else class_name).lower()))


def _refuse(text: str, meanings: Mapping[str, str], has_model: bool) -> None:
    """Name the nearest sound. Without a sound model, its classes only get a warning."""
    nearest = meanings[difflib.get_close_matches(_key(text[:80]), meanings, 1, cutoff=0)[0]]
    if has_model:
        raise DomactError(f"there is no sound {text[:80]!r}; the nearest is {nearest!r}")
    log.warning(
        "left out the sound %r: without the sound model the nearest is %r; "
        "run `domact-edge model fetch` to get its classes",
        text[:80],
        nearest,
    )
