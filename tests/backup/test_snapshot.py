"""Copying a database while it is being written."""

import os
import threading

import numpy as np

from domact_edge.storage import snapshot
from domact_edge.storage.database import Database


def test_the_copy_is_consistent_and_never_makes_a_writer_wait(tmp_path, monkeypatch):
    """Each write moves a unit between far rows in the middle of a pass, and may not wait at all."""
    db, rng, real = Database(path := tmp_path / "db"), np.random.default_rng(0), os.pread
    db.run("CREATE TABLE t (units, filler)")
    with db.transaction():
        for _ in range(300):
            db.run("INSERT INTO t VALUES (1, zeroblob(3000))")
    db.run("PRAGMA busy_timeout = 0")
    changes = ["move", "grow", "shrink", "move"]

    def write_then_read(descriptor, size, offset):
        if offset == 4 * snapshot.BLOCK_BYTES and changes:
            with db.transaction():
                db.run("UPDATE t SET units = units + 1 WHERE rowid = ?", int(rng.integers(1, 9)))
                db.run("UPDATE t SET units = units - 1 WHERE rowid = 290")
                if (change := changes.pop(0)) == "grow":
                    db.run("INSERT INTO t VALUES (0, zeroblob(500000))")
            if change == "shrink":
                db.run("DELETE FROM t WHERE rowid > 300")
                db.run("VACUUM")
        return real(descriptor, size, offset)

    monkeypatch.setattr(snapshot, "BLOCK_BYTES", 1 << 16)
    monkeypatch.setattr(os, "pread", write_then_read)
    with (tmp_path / "copy").open("wb") as copy:
        size, _ = snapshot.copy_database(path, copy)
    assert not changes and size == path.stat().st_size
    assert (tmp_path / "copy").read_bytes() == path.read_bytes()


def test_a_write_under_way_is_waited_for(tmp_path):
    db = Database(path := tmp_path / "db")
    db.run("CREATE TABLE t (filler)")
    db.run("BEGIN")
    db.run("INSERT INTO t VALUES (zeroblob(2000000))")  # too large for the cache, so half written
    threading.Timer(0.2, db.run, ["ROLLBACK"]).start()
    with (tmp_path / "copy").open("wb") as copy:
        snapshot.copy_database(path, copy)
    assert (tmp_path / "copy").stat().st_size < 20_000
