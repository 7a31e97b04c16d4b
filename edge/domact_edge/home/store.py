"""The home's folder: one SQLite file, and the lock that lets one process write it."""

import errno
import fcntl
import json
import logging
import os
import sqlite3
from pathlib import Path
from typing import Any

from domact_edge.core.errors import DomactError
from domact_edge.home import rescue
from domact_edge.home.folder import DATABASE, UNREADABLE, create_private, no_permission

SCHEMA_VERSION = 1
DISK_ERRORS = errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO, errno.EFBIG
FIRST_CLUSTER_ID = 100  # lower ids are the CCAN's

SCHEMA = f"""
BEGIN;
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE activities (name TEXT PRIMARY KEY, occupied INTEGER NOT NULL);
CREATE TABLE lessons (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    activity TEXT NOT NULL,
    kind TEXT NOT NULL,
    epoch_s INTEGER NOT NULL
);
CREATE TABLE clusters (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    active INTEGER NOT NULL DEFAULT 1,
    lesson INTEGER REFERENCES lessons ON DELETE SET NULL,  -- what naming it made
    bundle TEXT NOT NULL,
    centre BLOB NOT NULL,
    radius REAL NOT NULL,
    profile TEXT NOT NULL
);
-- An example belongs to a lesson, to a cluster, or else to the journal.
CREATE TABLE examples (
    id INTEGER PRIMARY KEY,
    lesson INTEGER REFERENCES lessons ON DELETE CASCADE,
    cluster INTEGER REFERENCES clusters ON DELETE CASCADE,
    age_s INTEGER,
    epoch_s INTEGER,
    bundle TEXT NOT NULL,
    trace BLOB NOT NULL,
    features BLOB NOT NULL
);
CREATE INDEX examples_by_owner ON examples (lesson, cluster, age_s);
CREATE TABLE journal (
    id INTEGER PRIMARY KEY,
    age_s INTEGER NOT NULL,  -- of the home, in seconds of running: it never jumps
    epoch_s INTEGER NOT NULL,
    activity TEXT NOT NULL,
    direction INTEGER,
    bundle TEXT NOT NULL,
    trace BLOB NOT NULL
);
INSERT INTO sqlite_sequence VALUES ('clusters', {FIRST_CLUSTER_ID - 1});
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""

log = logging.getLogger(__name__)


class Store:
    def __init__(self, folder: Path | None, writable: bool) -> None:
        """With no folder, or reading one that holds no home yet, it is an empty one in memory."""
        self.folder, self.writable = folder, writable
        self.notice: str | None = None
        """What went wrong as it opened, and was got around."""
        self._lock: int | None = None
        try:
            self._open()
        except PermissionError as error:
            raise no_permission(folder) from error
        except (OSError, sqlite3.OperationalError) as error:
            if isinstance(error, OSError) and error.errno not in DISK_ERRORS:
                raise
            if not writable or (folder and _holds_a_home(folder)):
                raise DomactError(
                    f"cannot open the home in {folder}: {error}; check its disk and permissions"
                ) from error
            self.folder, self.db = None, _prepared(sqlite3.connect(":memory:"))
            self.db.execute("PRAGMA query_only = ON")  # so that no lesson seems to be kept
            self.give_up_writing(error)
        except sqlite3.DatabaseError as error:
            raise DomactError(
                f"the home in {folder} is damaged: {error}; start `domact-edge run`, which sets it "
                "aside and saves what it can"
            ) from error

    def give_up_writing(self, error: Exception) -> None:
        """On a full or read-only disk, domact still listens."""
        self.writable, self.notice = False, f"cannot write the home: {error}"
        log.warning("%s; going on without, so check its disk", self.notice)

    def _open(self) -> None:
        if self.folder is None or not (self.writable or _holds_a_home(self.folder)):
            self.folder, self.writable = None, True
            self.db = _prepared(sqlite3.connect(":memory:"))
            return
        path = self.folder / DATABASE
        if self.writable:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            self._take_lock(self.folder)
            if _holds_a_home(self.folder) and rescue.is_damaged(path):
                self.notice = rescue.set_aside(path, lambda fresh: _prepared(_connect(fresh)))
                log.warning("%s", self.notice)
        self.db = _prepared(_connect(path), self.folder)

    def _take_lock(self, folder: Path) -> None:
        self._lock = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            os.close(self._lock)
            raise DomactError(
                f"another domact is using the home in {folder}; stop it, or give this one its own "
                "--state-dir"
            ) from error

    def note(self, key: str, default: Any = None) -> Any:
        row = self.db.execute("SELECT value FROM notes WHERE key = ?", [key]).fetchone()
        try:
            return json.loads(row[0]) if row else default
        except ValueError:  # flash memory rots, and SQLite has no checksums
            return UNREADABLE if key == "mute" else default

    def set_note(self, key: str, value: Any) -> None:
        """As part of the caller's transaction."""
        # Unlike a REPLACE, this leaves the index's page unwritten.
        upsert = "INSERT INTO notes VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = ?2"
        self.db.execute(upsert, [key, json.dumps(value)])

    def close(self) -> None:
        self.db.close()
        if self._lock is not None:
            os.close(self._lock)


def _holds_a_home(folder: Path) -> bool:
    return (folder / DATABASE).exists() and (folder / DATABASE).stat().st_size > 0


def _connect(path: Path) -> sqlite3.Connection:
    if not path.exists():
        create_private(path)
    # A reader opens it for writing too where it may: only so can it undo a crashed write.
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True)


def _prepared(db: sqlite3.Connection, folder: Path | None = None) -> sqlite3.Connection:
    version = db.execute("PRAGMA user_version").fetchone()[0]
    if version > SCHEMA_VERSION:
        raise DomactError(f"the home in {folder} is from a newer domact; upgrade domact")
    if version == 0:
        db.executescript(SCHEMA)
    db.execute("PRAGMA foreign_keys = ON")
    db.execute("PRAGMA cache_size = -256")  # kB; the kernel caches the file anyway
    db.execute("PRAGMA secure_delete = ON")  # what is deleted is overwritten
    db.execute("PRAGMA temp_store = MEMORY")  # nothing of a home goes outside its folder
    return db
