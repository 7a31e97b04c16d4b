"""Makes the copies of a home's database: one set aside as damaged, and one before an upgrade."""

import os
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from domact_edge.storage.database import Damaged, Database
from domact_edge.storage.layout import BACKUPS, DAMAGED, DATABASE, RESCUED, StorageError
from domact_edge.storage.migrations import VERSION, migrate, version_of
from domact_edge.storage.state import State

TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name = 'sqlite_sequence'"
REPAIRS = (
    "INSERT OR IGNORE INTO lessons SELECT lesson, activity, 'folder', 0, lesson, NULL, NULL, NULL "
    "FROM examples WHERE lesson IS NOT NULL",
    "INSERT OR IGNORE INTO lessons SELECT lesson, name, 'folder', 0, lesson, NULL, NULL, 1 "
    "FROM sound_examples",
    # A named cluster whose row is lost is placed again by its exemplars.
    "INSERT OR IGNORE INTO clusters SELECT cluster, 1, '', x'', 0, '', NULL FROM taught "
    "WHERE cluster IS NOT NULL",
    "DELETE FROM lessons WHERE cluster IS NOT NULL AND cluster NOT IN (SELECT id FROM clusters)",
    "DELETE FROM examples WHERE lesson IS NOT NULL AND lesson NOT IN (SELECT id FROM lessons)",
    "DELETE FROM examples WHERE cluster IS NOT NULL AND cluster NOT IN (SELECT id FROM clusters)",
    "DELETE FROM episodes WHERE lesson IS NOT NULL AND lesson NOT IN (SELECT id FROM lessons)",
    "DELETE FROM renames WHERE lesson NOT IN (SELECT id FROM lessons)",
    "DELETE FROM anchors WHERE lesson NOT IN (SELECT id FROM lessons)",
    "DELETE FROM sqlite_sequence WHERE rowid NOT IN "
    "(SELECT rowid FROM (SELECT rowid, max(seq) FROM sqlite_sequence GROUP BY name))",
)


def is_damaged(folder: Path) -> bool:
    try:
        with closing(Database(folder / DATABASE)) as db:
            return db.column("PRAGMA quick_check(1)") != ["ok"]
    except Damaged:
        return True


def set_aside(folder: Path) -> str:
    """Replace the database by one with every row that can still be read, and say what was done."""
    path, fresh = folder / DATABASE, folder / RESCUED
    fresh.unlink(missing_ok=True)
    with closing(Database(fresh)) as new:
        has_state = False
        with suppress(Damaged), closing(Database(path)) as old:
            migrate(new, folder, version_of(old) or VERSION).run("PRAGMA foreign_keys = OFF")
            with new.transaction():
                whole = {table for table in new.column(TABLES) if _copy(table, old, new)}
            has_state = bool(whole & {"notes", "state"})
        migrate(new, folder)
        for statement in REPAIRS:
            new.run(statement)
        if not has_state and not new.rows("SELECT 1 FROM state WHERE key = 'mute'"):
            State(new).mute = "unreadable"
        (lessons,) = new.column("SELECT count(*) FROM taught")
    names = (folder / DAMAGED.replace("*", str(number)) for number in count(1))
    aside = next(name for name in names if not name.exists())
    with suppress(PermissionError):  # a link first, so that there is never a moment with no home
        os.link(path, aside)
    if not aside.exists():
        path.rename(aside)
    fresh.replace(path)
    return f"the home was damaged, and is set aside as {aside}; lessons saved from it: {lessons}"


def _copy(table: str, old: Database, new: Database) -> bool:
    """Copy a table from each end as far as the damage, and return whether there was none."""
    with suppress(StorageError):
        if old.column(f"PRAGMA quick_check({table})") == ["ok"]:
            _copy_rows(table, "ASC", old, new)
            return True
    for order in ("ASC", "DESC"):
        with suppress(Damaged):
            _copy_rows(table, order, old, new)
    return False


def _copy_rows(table: str, order: str, old: Database, new: Database) -> None:
    for row in old.stream(f"SELECT * FROM {table} ORDER BY rowid {order}"):
        new.run(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(row))})", *row)


def back_up(folder: Path) -> Path:
    """Copy the database, named by its schema's version so that a second upgrade keeps the copy."""
    unfinished = folder / BACKUPS.replace("*", "unfinished")
    unfinished.unlink(missing_ok=True)
    with closing(Database(folder / DATABASE)) as db:
        (version,) = db.column("PRAGMA user_version")
        db.copy(unfinished).close()
    owner = (folder / DATABASE).stat()
    os.chown(unfinished, owner.st_uid, owner.st_gid)  # root makes it, and the service erases it
    return unfinished.replace(folder / BACKUPS.replace("*", f"v{version}"))
