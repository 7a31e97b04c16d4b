"""Stores the clips that `record` saves. They are the only audio in a home."""

import os
import shutil
from collections.abc import Container
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote_to_bytes

from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.core.names import folder_name
from domact_edge.core.ndarrays import Floats
from domact_edge.storage.layout import LEAST_FREE_BYTES, RECORDINGS, StorageError

CLIP_NAME = f"{'[0-9]' * 8}-{'[0-9]' * 6}.wav"


class Recordings:
    def __init__(self, home: Path) -> None:
        self._home, self.folder = home, home / RECORDINGS

    def folder_of(self, activity: str) -> Path:
        return self.folder / os.fsdecode(folder_name(activity).encode())  # UTF-8 in any locale

    def require_room(self) -> None:
        """Refuse to record on a disk that is nearly full, where nothing else could be saved."""
        if (free := shutil.disk_usage(self._home).free) < LEAST_FREE_BYTES:
            raise StorageError(
                f"cannot record with only {free / 1e6:.0f} MB free; move {self.folder} to another "
                "disk, or make room"
            )

    def save(self, activity: str, epoch_s: float, samples: Floats) -> None:
        import soundfile  # 3 MB that a daemon needs only while it records

        self.require_room()
        path = self.folder_of(activity) / f"{datetime.fromtimestamp(epoch_s):%Y%m%d-%H%M%S}.wav"
        try:
            for each in (self.folder, path.parent):
                each.mkdir(0o770, exist_ok=True)
            soundfile.write(os.fsencode(path), samples.T.clip(-1, 1), SAMPLE_RATE_HZ, "PCM_24")
        except (OSError, soundfile.SoundFileError) as error:
            raise StorageError(f"cannot save a clip in {self.folder}; check its disk") from error

    def activities(self) -> dict[str, Path]:
        """Return the folder of each activity that has clips."""
        folders = {clip.parent for clip in self.folder.glob(f"*/{CLIP_NAME}")}
        return {unquote_to_bytes(os.fsencode(f.name)).decode(errors="replace"): f for f in folders}

    def move(self, old: str, new: str, only: Container[object] | None = None) -> list[str]:
        """Move an activity's clips, or only some, to another's folder. Return their names."""
        source, target, moved = self.folder_of(old), self.folder_of(new), []
        for clip in list(source.glob(CLIP_NAME)):
            if (only is None or clip.name in only) and not (target / clip.name).exists():
                target.mkdir(0o770, exist_ok=True)
                moved.append(clip.rename(target / clip.name).name)
        with suppress(OSError):
            source.rmdir()
        return moved

    def erase(self, folder: Path) -> int:
        """Delete the clips in one activity's folder, and return how many. Other files stay."""
        clips = list(folder.glob(CLIP_NAME))
        for clip in clips:
            clip.unlink()
        with suppress(OSError):
            folder.rmdir()
            self.folder.rmdir()
        return len(clips)
