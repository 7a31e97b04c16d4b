"""Copies of a home's database: one set aside as damaged, and one made before an upgrade."""

import json
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from domact_edge.home.folder import DATABASE, UNREADABLE, create_private

BACKUPS = "home.backup-*.sqlite"
DAMAGED = "home.damaged-*.sqlite"
TABLES = ("notes", "activities", "lessons", "clusters", "examples", "journal")
WITHOUT_THEIR_OWNERS = """
DELETE FROM examples WHERE lesson NOT IN (SELECT id FROM lessons) AND lesson IS NOT NULL;
DELETE FROM examples WHERE cluster NOT IN (SELECT id FROM clusters) AND cluster IS NOT NULL;
UPDATE clusters SET lesson = NULL WHERE lesson NOT IN (SELECT id FROM lessons);
INSERT OR IGNORE INTO activities SELECT activity, activity != 'absence' FROM lessons;
"""


def is_damaged(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path)) as db:
            return bool(db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok")
    except sqlite3.OperationalError:  # the disk's trouble, not the file's
        raise
    except (sqlite3.DatabaseError, UnicodeDecodeError):
        return True


def set_aside(path: Path, create: Callable[[Path], sqlite3.Connection]) -> str:
    """Put a new database in its place, with every row that can still be read. Say what was done."""
    fresh = path.with_suffix(".rescued")
    fresh.unlink(missing_ok=True)
    with closing(create(fresh)) as new, closing(sqlite3.connect(path)) as old:
        new.execute("PRAGMA foreign_keys = OFF")
        whole = [table for table in TABLES if _copy(table, old, new)]
        if "notes" not in whole:
            new.execute("INSERT OR IGNORE INTO notes VALUES ('mute', ?)", [json.dumps(UNREADABLE)])
        new.executescript(WITHOUT_THEIR_OWNERS)
        (lessons,) = new.execute("SELECT count(DISTINCT lesson) FROM examples").fetchone()
    names = (path.with_name(DAMAGED.replace("*", str(number))) for number in count(1))
    aside = next(name for name in names if not name.exists())
    with suppress(PermissionError):  # a link first, so that there is never a moment with no home
        os.link(path, aside)
    if not aside.exists():
        path.rename(aside)
    fresh.replace(path)
    return f"the home was damaged, and is set aside as {aside}; lessons saved from it: {lessons}"


def _copy(table: str, old: sqlite3.Connection, new: sqlite3.Connection) -> bool:
    """From each end as far as the damage. Whether there was none."""
    for order in ("ASC", "DESC"):
        with suppress(sqlite3.DatabaseError, UnicodeDecodeError):
            rows = old.execute(f"SELECT * FROM {table} ORDER BY rowid {order}")
            marks = ", ".join("?" * len(rows.description))
            for row in rows:
                new.execute(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", row)
            return order == "ASC"
    return False


def back_up(folder: Path) -> Path:
    """Named by its schema, so that a second upgrade keeps the copy from before a migration."""
    with closing(sqlite3.connect(folder / DATABASE)) as db:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        backup = folder / BACKUPS.replace("*", f"v{version}")
        unfinished = folder / BACKUPS.replace("*", "unfinished")
        unfinished.unlink(missing_ok=True)
        create_private(unfinished)
        with closing(sqlite3.connect(unfinished)) as copy:
            db.backup(copy)
    return unfinished.replace(backup)


def erase_copies(folder: Path | None, pattern: str) -> None:
    for copy in folder.glob(pattern) if folder else ():
        copy.unlink()
