"""The home's folder: one SQLite file, and the lock that lets one process write it."""

import fcntl
import json
import os
import sqlite3
from pathlib import Path
from typing import Any

from domact_edge.errors import DomactError
from domact_edge.home.folder import DATABASE, no_permission

SCHEMA_VERSION = 1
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


class Store:
    def __init__(self, folder: Path | None, writable: bool) -> None:
        """With no folder, or reading one that holds no home yet, it is an empty one in memory."""
        self.folder, self.writable = folder, writable
        self._lock: int | None = None
        try:
            self.db = self._connect()
            self._check_version()
        except PermissionError as error:
            raise no_permission(folder) from error
        except sqlite3.DatabaseError as error:
            raise DomactError(
                f"cannot open the home in {folder}: {error}; restore {DATABASE} from a backup, or "
                "move it away to start afresh"
            ) from error

    def _connect(self) -> sqlite3.Connection:
        if self.folder is None or not (self.writable or (self.folder / DATABASE).exists()):
            self.folder, self.writable = None, True
            return sqlite3.connect(":memory:")
        path = self.folder / DATABASE
        if self.writable:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            self._lock = os.open(self.folder, os.O_RDONLY)
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                os.close(self._lock)
                raise DomactError(
                    f"another domact is using the home in {self.folder}; stop it, or give this "
                    "one its own --state-dir"
                ) from error
            if not path.exists():
                path.touch(0o600)
                path.chmod(0o660)
        # A reader opens it for writing too where it may: only so can it undo a crashed write.
        return sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True)

    def _check_version(self) -> None:
        version = self.db.execute("PRAGMA user_version").fetchone()[0]
        if version > SCHEMA_VERSION:
            raise DomactError(f"the home in {self.folder} is from a newer domact; upgrade domact")
        if version == 0:
            self.db.executescript(SCHEMA)
        self.db.execute("PRAGMA foreign_keys = ON")
        self.db.execute("PRAGMA secure_delete = ON")  # what is deleted is overwritten

    def note(self, key: str, default: Any = None) -> Any:
        row = self.db.execute("SELECT value FROM notes WHERE key = ?", [key]).fetchone()
        return json.loads(row[0]) if row else default

    def set_note(self, key: str, value: Any) -> None:
        """As part of the caller's transaction."""
        self.db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", [key, json.dumps(value)])

    def close(self) -> None:
        self.db.close()
        if self._lock is not None:
            os.close(self._lock)
