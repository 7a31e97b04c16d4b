"""Users' names for activities."""

import unicodedata
from collections.abc import Iterable

from domact_edge.core.errors import DomactError

LONGEST = 64
RESERVED = {"none", "unknown", "unavailable"}  # Home Assistant reads these as no state


def fold_name(name: str) -> str:
    """`Watching TV`, `watching-tv` and `watching_tv` are one name."""
    return "_".join(unicodedata.normalize("NFC", name).casefold().replace("-", " ").split())


def activity_name(text: str, known: Iterable[str]) -> str:
    """The known activity that the text means; else the text, tidied, as a new one."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    unprintable = any(unicodedata.category(each) in ("Cc", "Cs") for each in name)
    if not 0 < len(name) <= LONGEST or unprintable:
        raise DomactError(f"an activity needs a name of 1 to {LONGEST} printable characters")
    if fold_name(name) in RESERVED:
        raise DomactError(f"{name} means 'no state' to Home Assistant; choose another name")
    return next((each for each in known if fold_name(each) == fold_name(name)), name)


def folder_name(activity: str) -> str:
    """A name is the user's text, and must not act as a path. `unquote` undoes this."""
    return "".join(f"%{ord(each):02X}" if each in "%/\\." else each for each in activity)
