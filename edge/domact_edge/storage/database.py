"""Wraps one SQLite connection, which the daemon's loop and its worker take turns to use."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from domact_edge.storage.layout import StorageError, create_private

Result = TypeVar("Result")


class Damaged(StorageError):
    """SQLite cannot make sense of the file."""


class Database:
    """Runs every statement, and turns SQLite's errors into ones that users can read."""

    def __init__(self, path: Path | None) -> None:
        """Open the file, and make it if need be. With no path, the database is in memory."""
        self.path, self.lock = path, threading.RLock()
        if path and not path.exists():
            create_private(path)
        # A reader opens it for writing too where it may: only so can it undo a crashed write.
        address = f"{path.absolute().as_uri()}?mode=rw" if path else ":memory:"
        with self._explained():
            self._connection = sqlite3.connect(
                address, uri=True, isolation_level=None, check_same_thread=False
            )
        self._connection.text_factory = lambda text: text.decode(errors="replace")
        self.run("PRAGMA foreign_keys = ON")
        self.run("PRAGMA cache_size = -256")  # kB; the kernel caches the file anyway
        self.run("PRAGMA secure_delete = ON")  # what is deleted is overwritten
        self.run("PRAGMA temp_store = MEMORY")  # nothing of a home goes outside its folder

    def run(self, statement: str, *values: object) -> sqlite3.Cursor:
        with self._explained():
            return self._connection.execute(statement, values)

    def rows(self, query: str, *values: object) -> list[Any]:
        with self._explained():
            return self._connection.execute(query, values).fetchall()

    def column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self.rows(query, *values)]

    def stream(self, query: str) -> Iterator[Any]:
        """Yield rows one by one, so that those before a damaged page are not lost."""
        with self._explained():
            yield from self._connection.execute(query)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make the statements within take effect together or not at all. It may be nested."""
        with self._explained():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield

    def even_if_full(self, change: Callable[[], Result]) -> Result:
        """Make a change that needs no new room, even if there is none for the rollback journal.

        The journal is then kept in memory, so a power cut in that moment can damage the file.
        """
        with self.lock:
            try:
                with self.transaction():
                    return change()
            except StorageError:
                self.run("PRAGMA journal_mode = MEMORY")
            try:
                with self.transaction():
                    return change()
            finally:
                self.run("PRAGMA journal_mode = DELETE")

    def copy(self, path: Path | None) -> "Database":
        return self.copy_into(Database(path))

    def copy_into(self, target: "Database") -> "Database":
        with self._explained():
            self._connection.backup(target._connection)
        return target

    def close(self) -> None:
        with self.lock:
            self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with self.lock:
                yield
        except sqlite3.OperationalError as error:
            raise StorageError(f"cannot write the home: {error}; check its disk") from error
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise Damaged(
                f"the home is damaged: {error}; start or restart `domact-edge run`, which sets it "
                "aside and saves what it can"
            ) from error
