"""Reads what a home holds, for the tests of backups."""

import sqlite3
from contextlib import closing

from domact_edge.storage.home import Home


def tables(folder):
    with closing(sqlite3.connect(folder / "home.sqlite")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        names = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name: db.execute(f"SELECT * FROM {name}").fetchall() for (name,) in names}


def taught_in(folder):
    with closing(Home(folder)) as home:
        return [lesson.activity for lesson in home.lessons.all()]
