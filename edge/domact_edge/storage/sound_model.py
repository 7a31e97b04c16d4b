"""Keeps the fetched sound model, and finds the one that a setting means."""

import os
from pathlib import Path

from domact_edge.config import is_off
from domact_edge.storage.layout import SOUND_MODEL, default_folder, staging_folder


def find_sound_model(setting: str | None, home: Path | None) -> Path | None:
    """Return the file that the setting names, else one fetched into this home or the usual one."""
    if setting is not None:
        return None if is_off(setting) else Path(setting).expanduser()
    places = (folder / SOUND_MODEL for folder in (home, default_folder()) if folder)
    return next(filter(os.path.isfile, places), None)


def save_sound_model(folder: Path, content: bytes) -> Path:
    """Write the file whole or not at all."""
    with staging_folder(folder) as staging:
        (file := staging / SOUND_MODEL).write_bytes(content)
        file.chmod(0o644)
        return file.replace(folder / SOUND_MODEL)
