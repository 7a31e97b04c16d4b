"""Opens a home: takes its lock, rescues and migrates its database, and hands out its parts."""

import errno
import fcntl
import logging
import os
import shutil
from contextlib import suppress
from pathlib import Path

from domact_edge.storage import rescue
from domact_edge.storage.anchors import Anchors
from domact_edge.storage.bundles import Bundles
from domact_edge.storage.clusters import Clusters
from domact_edge.storage.database import Damaged, Database
from domact_edge.storage.episodes import Episodes
from domact_edge.storage.examples import Examples
from domact_edge.storage.journal import Journal
from domact_edge.storage.layout import (
    DATABASE,
    LEAST_FREE_BYTES,
    HomeInUse,
    StorageError,
    holds_a_home,
    no_permission,
    staging_folder,
)
from domact_edge.storage.lessons import Lessons
from domact_edge.storage.migrations import VERSION, migrate, version_of
from domact_edge.storage.recordings import Recordings
from domact_edge.storage.sound_lessons import SoundLessons
from domact_edge.storage.state import State

DISK_ERRORS = errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO, errno.EFBIG
LARGEST_IN_MEMORY_BYTES = 160_000_000  # a little over 30 days

log = logging.getLogger(__name__)


class Home:
    def __init__(self, folder: Path | None = None, writable: bool = False) -> None:
        """Open the home in a folder. With none, it is a blank one in memory.

        A writer holds the lock until it closes. A reader takes no lock and changes nothing.
        """
        self.folder, self.writable = folder, writable and folder is not None
        self.notice: str | None = None
        """What went wrong as it opened, and was got around."""
        self._lock: int | None = None
        try:
            self.db = self._open_to_write(folder) if folder and writable else _open_to_read(folder)
        except BaseException:
            self._unlock()
            raise
        self.state, self.examples = State(self.db), Examples(self.db)
        self.lessons, self.journal = Lessons(self.db, self.examples), Journal(self.db)
        self.clusters, self.episodes = Clusters(self.db, self.examples), Episodes(self.db)
        self.sound_lessons, self.anchors = SoundLessons(self.db), Anchors(self.db)
        self.bundles = Bundles(folder, self.db, self.state)
        self.recordings = Recordings(folder) if folder else None

    def close(self) -> None:
        self.db.close()
        self._unlock()

    def _open_to_write(self, folder: Path) -> Database:
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            self._take_lock(folder)
            if holds_a_home(folder) and rescue.is_damaged(folder):
                self.notice = rescue.set_aside(folder)
                log.warning("%s", self.notice)
            return migrate(Database(folder / DATABASE), folder)
        except PermissionError as error:
            raise no_permission(folder) from error
        except (OSError, StorageError) as error:
            if isinstance(error, Damaged) or getattr(error, "errno", errno.EIO) not in DISK_ERRORS:
                raise
        # On a full or read-only disk domact still listens, and each write then says why it fails.
        self.writable = False
        return _open_to_read(folder)

    def _take_lock(self, folder: Path) -> None:
        self._lock = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise HomeInUse(
                f"another domact is using the home in {folder}; stop it, or give this one its own "
                "--state-dir"
            ) from error

    def _unlock(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None


def _open_to_read(folder: Path | None) -> Database:
    if folder is None:
        return migrate(Database(None), None)
    if holds_a_home(folder) and not os.access(folder / DATABASE, os.R_OK):
        raise no_permission(folder)
    db = Database(folder / DATABASE if holds_a_home(folder) else None)
    if version_of(db) < VERSION:  # only a writer may migrate the file, so this reads a copy
        on_disk, db = db, migrate(_private_copy(db), folder)
        on_disk.close()
    db.run("PRAGMA query_only = ON")
    return db


def _private_copy(db: Database) -> Database:
    """Copy a database to memory, or if it is large, to a file in its home that has no name."""
    if db.path and (size := db.path.stat().st_size) > LARGEST_IN_MEMORY_BYTES:
        with suppress(OSError, StorageError):
            if shutil.disk_usage(db.path).free > size + LEAST_FREE_BYTES:
                with staging_folder(db.path.parent) as staging:
                    copy = Database(staging / DATABASE)
                    copy.run("PRAGMA journal_mode = OFF")
                    copy.run("PRAGMA synchronous = OFF")
                return db.copy_into(copy)
    return db.copy(None)
