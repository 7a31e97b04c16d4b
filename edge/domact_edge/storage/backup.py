"""Takes a backup of a home, which may be in use."""

import fcntl
import glob
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkstemp
from typing import IO

from domact_edge.core.errors import DomactError
from domact_edge.models.bundle import MANIFEST, Bundle
from domact_edge.storage.archive import SETTINGS, Label, Reader, Writer, require_room
from domact_edge.storage.database import Database
from domact_edge.storage.layout import DATABASE, RECORDINGS, SOUND_MODEL, no_permission
from domact_edge.storage.recordings import CLIP_NAME
from domact_edge.storage.state import State

UNFINISHED = ".unfinished"


@dataclass(frozen=True)
class Backup:
    """What one backup is to hold."""

    folder: Path
    label: Label
    settings: Mapping[str, bytes]
    sound_model: Path | None = None
    clips: tuple[Path, ...] = ()

    def require_room(self, folder: Path, purpose: str) -> None:
        files = [self.folder / DATABASE, *self.folder.glob("bundle-*/*"), *self.clips]
        size = sum(_size(file) for file in (*files, self.sound_model) if file)
        require_room(folder, size + sum(map(len, self.settings.values())), purpose)

    def write(self, file: IO[bytes]) -> None:
        # A change of bundle deletes the old copy, so the copies are read before and after.
        writer, bundles = Writer(file, self.label), _bundle_files(self.folder)
        writer.add_database(self.folder / DATABASE)
        for name, content in (bundles | _bundle_files(self.folder)).items():
            writer.add(name, content)
        for name, content in self.settings.items():
            writer.add(f"{SETTINGS}/{name}", content)
        if self.sound_model:
            writer.add(SOUND_MODEL, self.sound_model.read_bytes())
        for clip in self.clips:
            with suppress(FileNotFoundError):  # it was forgotten meanwhile
                writer.add(str(clip.relative_to(self.folder)), clip.read_bytes())
        writer.finish()


def label_of(folder: Path, room: str | None) -> Label:
    """Return the label for a backup that is taken now, even of a home that cannot be opened."""
    if not os.access(folder / DATABASE, os.R_OK):
        raise no_permission(folder)
    identity = None
    with suppress(DomactError), closing(Database(folder / DATABASE)) as db:
        identity = State(db).identity
    home = identity.id if identity else str(folder.resolve())
    return Label(int(time.time()), home, room or (identity.room if identity else None))


def clips_in(folder: Path) -> tuple[Path, ...]:
    clips = (folder / RECORDINGS).glob(f"*/{CLIP_NAME}")
    return tuple(sorted(clip for clip in clips if not clip.is_symlink()))


def is_backup_of(path: Path, folder: Path, label: Label) -> bool:
    with suppress(DomactError, OSError), path.open("rb") as file:
        return Reader(file, path.name).label.home in (label.home, str(folder.resolve()))
    return False


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """Yield a file that only its owner can read, and that takes the path only once it is whole."""
    for left in path.parent.glob(f"{glob.escape(path.name)}.*{UNFINISHED}"):
        with suppress(OSError), left.open("rb") as old:  # only a killed writer's is not locked
            fcntl.flock(old, fcntl.LOCK_EX | fcntl.LOCK_NB)
            left.unlink()
    descriptor, name = mkstemp(UNFINISHED, f"{path.name}.", path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            with suppress(OSError):  # some network disks have no locks
                fcntl.flock(file, fcntl.LOCK_EX)
            yield file
            Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Make a folder's names outlast a power cut, where its disk can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _bundle_files(folder: Path) -> dict[str, bytes]:
    """Return the files of each of the home's copies of a bundle that is whole."""
    files: dict[str, bytes] = {}
    for copy in folder.glob(f"bundle-{'[0-9a-f]' * 12}"):
        with suppress(DomactError, FileNotFoundError):  # the home does without it, too
            bundle = Bundle(copy)
            whole = {name: bundle.read(name) for name in bundle.manifest.checksums}
            whole[MANIFEST] = bundle.manifest_file
            files |= {f"{copy.name}/{name}": content for name, content in whole.items()}
    return files


def _size(file: Path) -> int:
    with suppress(FileNotFoundError):
        return file.stat().st_size
    return 0
