"""Decides which room `install` means, and writes the files that run it."""

import json
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from domact_edge.diagnostics.systemd import UNITS
from domact_edge.install.code import shipped_file
from domact_edge.install.layout import ACCOUNT, Root
from domact_edge.storage import rooms
from domact_edge.storage.rooms import InstalledRoom

UNIT, TEMPLATE = UNITS / "domact.service", UNITS / "domact@.service"
FOR_THE_GPU = [unit.with_name(f"{unit.name}.d") / "50-gpu.conf" for unit in (UNIT, TEMPLATE)]


def room_meant(
    root: Root, name: str | None, is_another: Callable[[InstalledRoom], bool]
) -> InstalledRoom | None:
    """Return the room that is named or is the only one, or None if there are several.

    An unknown name adds a room. If there is only one, it renames that unless `is_another` says so.
    """
    known, enabled = rooms.known_rooms(root / ""), rooms.enabled_rooms(root / "")
    first = InstalledRoom("", root / "")
    if not name:
        return None if len(enabled) > 1 else (enabled or known or [first])[0]
    if found := rooms.find_room(name, known):
        return found
    if len(known) == 1 and not is_another(known[0]):
        return known[0]
    return InstalledRoom(rooms.room_key(name), root / "") if known else first


def write_units(root: Root) -> None:
    """Write the first room's unit, and from the same text the template for the others."""
    unit = shipped_file(root, f"systemd/{UNIT.name}").read_text()
    root.write(UNIT, unit.encode())
    for pattern, replacement in {
        r"(?m)^(Description=.*)": r"\1 (%i)",
        r"(?m)^# Settings are in .*\n(ExecStart=.*)": rf"\1 --config {rooms.CONFIGS}/%i.toml",
        r"(?m)^StateDirectory=.*": f"StateDirectory={rooms.HOMES.name}/%i",
    }.items():
        unit = re.sub(pattern, replacement, unit)
    root.write(TEMPLATE, unit.encode())
    for file in FOR_THE_GPU if (root / FOR_THE_GPU[0]).exists() else ():
        root.write(file, shipped_file(root, "firmware_config/jetson/50-gpu.conf").read_bytes())


def enable(root: Root, room: InstalledRoom, state_dir: Path) -> None:
    """Have a room start at boot, and let its sandbox write a home in an unusual place."""
    root.link(rooms.ENABLED / room.service, TEMPLATE if room.key else UNIT)
    if state_dir == room.usual_home:
        (root / _drop_in(room)).unlink(missing_ok=True)
        return
    quoted = json.dumps(str(state_dir), ensure_ascii=False).replace("%", "%%")
    root.write(_drop_in(room), f"[Service]\nReadWritePaths={quoted}\n".encode())
    if not root.staged and not state_dir.exists():
        state_dir.mkdir(parents=True)
        shutil.chown(state_dir, ACCOUNT, ACCOUNT)
        state_dir.chmod(0o2770)


def disable(root: Root, room: InstalledRoom) -> None:
    root.remove(rooms.ENABLED / room.service, _drop_in(room))


def _drop_in(room: InstalledRoom) -> Path:
    return UNITS / f"{room.service}.d" / "50-state-dir.conf"
