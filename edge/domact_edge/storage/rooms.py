"""Finds the rooms that are installed on a machine. Each has a service, a config and a home."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from domact_edge.config import SYSTEM_CONFIG, read_settings
from domact_edge.core.errors import DomactError
from domact_edge.storage.layout import SYSTEM_FOLDER, default_folder

ROOT = Path("/")
CONFIGS = SYSTEM_CONFIG.with_name("rooms")
HOMES = SYSTEM_FOLDER.with_name("domact-rooms")
ENABLED = Path("/etc/systemd/system/multi-user.target.wants")
UNNAMED = "default"


@dataclass(frozen=True)
class InstalledRoom:
    """The first room has no key, and the paths that a machine with one room has always had."""

    key: str = ""
    root: Path = ROOT
    """This system, or a folder that stands for another. The paths below are within it."""

    @property
    def service(self) -> str:
        return f"domact@{self.key}.service" if self.key else "domact.service"

    @property
    def config(self) -> Path:
        return CONFIGS / f"{self.key}.toml" if self.key else SYSTEM_CONFIG

    @property
    def usual_home(self) -> Path:
        return HOMES / self.key if self.key else SYSTEM_FOLDER

    @property
    def is_enabled(self) -> bool:
        return (self.root / ENABLED.relative_to("/") / self.service).is_symlink()

    def settings(self) -> dict[str, object]:
        """Return its config's settings, with its name and its home always among them."""
        defaults = {"room": self.key or UNNAMED, "state_dir": self.usual_home}
        return defaults | read_settings(self.root / self.config.relative_to("/"))


def room_key(name: str) -> str:
    """Return a name as it can stand in a unit's and a file's name."""
    folded = unicodedata.normalize("NFC", " ".join(name.casefold().replace("_", " ").split()))
    key = re.sub(r"[^a-z0-9]+", "-", folded).strip("-")[:40]
    if key == folded.replace(" ", "-"):
        return key
    return f"{key or 'room'}-{hashlib.sha256(folded.encode(errors='replace')).hexdigest()[:6]}"


def known_rooms(root: Path | None = None) -> list[InstalledRoom]:
    """Return every room that has a config, also one whose service was removed."""
    root = root or ROOT
    keys = ["", *sorted(file.stem for file in (root / CONFIGS.relative_to("/")).glob("*.toml"))]
    rooms = (InstalledRoom(key, root) for key in keys)
    return [room for room in rooms if (root / room.config.relative_to("/")).exists()]


def enabled_rooms(root: Path | None = None) -> list[InstalledRoom]:
    return [room for room in known_rooms(root) if room.is_enabled]


def find_room(name: str, rooms: list[InstalledRoom]) -> InstalledRoom | None:
    named = (room for room in rooms if room_key(str(room.settings()["room"])) == room_key(name))
    return next(named, None) or next((each for each in rooms if each.key == room_key(name)), None)


def which_room(rooms: list[InstalledRoom], why: str = "there are several rooms") -> DomactError:
    names = ", ".join(str(room.settings()["room"]) for room in rooms)
    return DomactError(f"{why}; give --room one of: {names}")


def home_folder(state_dir: Path | None) -> Path:
    """Return the home that a command means. With several rooms, one must have been chosen."""
    if state_dir is None and len(rooms := enabled_rooms()) > 1:
        raise which_room(rooms)
    return state_dir or default_folder()
