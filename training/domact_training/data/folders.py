"""Recordings in a folder per label, which is also what `domact-edge record` writes."""

import re
from datetime import datetime, timedelta
from pathlib import Path
from sys import intern
from urllib.parse import unquote

from domact_edge.audio.files import find_recordings
from domact_edge.core.names import fold_name
from domact_training.data.clips import UNLABELLED, Clip

RECORDED_NAME = re.compile(r"\d{8}-\d{6}")
SESSION_GAP = timedelta(minutes=11)  # over the longest hop


def read_folders(root: Path) -> list[Clip]:
    """ROOT/ACTIVITY/SOUND/*. Clips that `record` saved one after another form a group."""
    clips = []
    session = ""
    last: tuple[Path, datetime] | None = None
    for file in find_recordings(root):
        folders = [fold_name(unquote(part)) for part in file.relative_to(root).parts[:-1]]
        activity, sound = [*map(intern, folders), "", ""][:2]
        if (time := _recorded_at(file)) is None:
            session = ""
        elif last is None or last[0] != file.parent or time - last[1] > SESSION_GAP:
            session = str(file)
        last = (file.parent, time) if time else None
        clips.append(Clip(str(file), "" if activity == UNLABELLED else activity, sound, session))
    return clips


def _recorded_at(file: Path) -> datetime | None:
    if not RECORDED_NAME.fullmatch(file.stem):
        return None
    try:
        return datetime.strptime(file.stem, "%Y%m%d-%H%M%S")
    except ValueError:
        return None
