"""Defines the home's tables, as the steps that lead from an empty file to today's schema.

A step that has been released never changes. All the steps that a home needs run in one
transaction, so one that is killed half-way leaves the home as it was.
"""

import json
import math
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from domact_edge.core.errors import DomactError
from domact_edge.models.bundle import Bundle, checksum
from domact_edge.storage.database import Database

SCHEMA_1 = """
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE activities (name TEXT PRIMARY KEY, occupied INTEGER NOT NULL);
CREATE TABLE lessons (
    id INTEGER PRIMARY KEY AUTOINCREMENT, activity TEXT NOT NULL, kind TEXT NOT NULL,
    epoch_s INTEGER NOT NULL);
CREATE TABLE clusters (
    id INTEGER PRIMARY KEY AUTOINCREMENT, active INTEGER NOT NULL DEFAULT 1,
    lesson INTEGER REFERENCES lessons ON DELETE SET NULL, bundle TEXT NOT NULL,
    centre BLOB NOT NULL, radius REAL NOT NULL, profile TEXT NOT NULL);
CREATE TABLE examples (
    id INTEGER PRIMARY KEY, lesson INTEGER REFERENCES lessons ON DELETE CASCADE,
    cluster INTEGER REFERENCES clusters ON DELETE CASCADE, age_s INTEGER, epoch_s INTEGER,
    bundle TEXT NOT NULL, trace BLOB NOT NULL, features BLOB NOT NULL);
CREATE INDEX examples_by_owner ON examples (lesson, cluster, age_s);
CREATE TABLE journal (
    id INTEGER PRIMARY KEY, age_s INTEGER NOT NULL, epoch_s INTEGER NOT NULL,
    activity TEXT NOT NULL, direction INTEGER, bundle TEXT NOT NULL, trace BLOB NOT NULL);
INSERT INTO sqlite_sequence VALUES ('clusters', 99)  -- lower ids are the CCAN's
"""

SCHEMA_2 = """
ALTER TABLE notes RENAME TO state;

ALTER TABLE lessons ADD step INTEGER;  -- the lessons of one step are undone together
ALTER TABLE lessons ADD occupied INTEGER;  -- null leaves it as earlier lessons had it
ALTER TABLE lessons ADD cluster INTEGER REFERENCES clusters ON DELETE CASCADE;
UPDATE lessons SET step = id, occupied = (SELECT occupied FROM activities WHERE name = activity),
    cluster = (SELECT id FROM clusters WHERE lesson = lessons.id);
DROP TABLE activities;

CREATE TABLE new_clusters (
    id INTEGER PRIMARY KEY AUTOINCREMENT, active INTEGER NOT NULL, bundle TEXT NOT NULL,
    centre BLOB NOT NULL, radius REAL NOT NULL, profile TEXT NOT NULL, checksum INTEGER);
INSERT INTO new_clusters SELECT id, active, bundle, centre, radius, profile, NULL FROM clusters;
DELETE FROM sqlite_sequence WHERE name = 'new_clusters';
UPDATE sqlite_sequence SET name = 'new_clusters' WHERE name = 'clusters';
DROP TABLE clusters;
ALTER TABLE new_clusters RENAME TO clusters;

ALTER TABLE examples RENAME trace TO outputs;
ALTER TABLE examples ADD checksum INTEGER;  -- of the outputs
ALTER TABLE examples ADD activity TEXT;  -- what it was taught or heard as
ALTER TABLE examples ADD expired INTEGER;  -- its history is forgotten, and only a name keeps it
UPDATE examples SET activity = journal.activity FROM journal
    WHERE examples.epoch_s = journal.epoch_s AND lesson IS NULL;
UPDATE examples SET activity = lessons.activity FROM lessons WHERE lesson = lessons.id;

ALTER TABLE journal RENAME trace TO outputs;
ALTER TABLE journal ADD duration_s REAL DEFAULT 10;  -- the time that a row stands for
UPDATE journal SET duration_s = hop_s FROM (
    SELECT id AS row, min(ifnull(age_s - lag(age_s) OVER by_id, 601),
        ifnull(lead(age_s) OVER by_id - age_s, 601)) AS hop_s
    FROM journal WINDOW by_id AS (ORDER BY id)
) WHERE id = row AND hop_s BETWEEN 12 AND 600;

-- The lessons that count: those with a window, and the latest name of each cluster.
CREATE VIEW taught AS SELECT * FROM lessons WHERE activity != '' AND CASE WHEN cluster IS NULL
    THEN EXISTS (SELECT 1 FROM examples WHERE lesson = lessons.id)
    ELSE id = (SELECT max(id) FROM lessons AS later WHERE later.cluster = lessons.cluster) END
"""

SCHEMA_3 = """
CREATE TABLE episodes (
    id INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL,
    start_s REAL NOT NULL, end_s REAL NOT NULL,  -- in Unix time
    age_s REAL NOT NULL,  -- of the home, at its end
    lesson INTEGER REFERENCES lessons ON DELETE CASCADE);  -- that of a correction
CREATE INDEX episodes_by_start ON episodes (kind, start_s);

CREATE INDEX journal_by_time ON journal (epoch_s);

-- A window that was taught from the journal has that bundle's outputs in place of its features.
ALTER TABLE examples ADD heard_by TEXT;
-- Windows with both features and such outputs, by which a lesson is carried to another bundle.
CREATE TABLE anchors (
    id INTEGER PRIMARY KEY, lesson INTEGER NOT NULL REFERENCES lessons ON DELETE CASCADE,
    epoch_s INTEGER, activity TEXT,  -- null if the window is one of the lesson's own
    bundle TEXT NOT NULL, outputs BLOB NOT NULL, features BLOB NOT NULL);

ALTER TABLE lessons ADD is_sound INTEGER;  -- then `activity` has the name of the sound
CREATE TABLE sound_examples (
    id INTEGER PRIMARY KEY, lesson INTEGER NOT NULL REFERENCES lessons ON DELETE CASCADE,
    name TEXT NOT NULL, features BLOB NOT NULL);

-- What it takes to undo a step that renamed or merged an activity.
CREATE TABLE renames (
    lesson INTEGER PRIMARY KEY REFERENCES lessons ON DELETE CASCADE, old TEXT NOT NULL,
    changed TEXT NOT NULL)
"""


def _to_1(db: Database, _folder: Path | None) -> None:
    for statement in SCHEMA_1.split(";"):
        db.run(statement)


def _to_2(db: Database, folder: Path | None) -> None:
    notes: dict[str, Any] = {}
    for key, value in db.rows("SELECT key, value FROM notes"):
        with suppress(ValueError):
            notes[key] = json.loads(value)
    for statement in SCHEMA_2.split(";"):
        db.run(statement)
    for id_, *shape in db.rows("SELECT id, centre, radius, profile FROM clusters"):
        db.run("UPDATE clusters SET checksum = ? WHERE id = ?", row_checksum(*shape), id_)
    current, previous = (notes.get(key, {}) for key in ("bundle", "previous_bundle"))
    bundles = {
        "current": current.get("folder"),
        "chosen": current["folder"] if current.get("chosen") else "",
        "previous": (previous["folder"] if previous["chosen"] else "") if previous else None,
    }
    db.run("DELETE FROM state WHERE key IN ('bundle', 'previous_bundle', 'fastest', 'node_id')")
    db.run("UPDATE state SET key = 'pending_ends' WHERE key = 'unended'")
    db.run("INSERT INTO state VALUES ('bundles', ?)", json.dumps(bundles))
    if "node_id" in notes:
        db.run("INSERT INTO state VALUES ('identity', ?)", json.dumps({"id": notes["node_id"]}))
    for copy in filter(None, (current, previous)) if folder else ():
        assert folder is not None
        with suppress(DomactError):  # ids were a hash of the files alone
            manifest = (bundle := Bundle(folder / copy["folder"])).manifest
            digest = checksum(json.dumps(manifest.checksums, sort_keys=True).encode())
            for table in ("journal", "clusters"):
                old_id = f"{manifest.name}-{digest[:8]}"
                db.run(f"UPDATE {table} SET bundle = ? WHERE bundle = ?", bundle.id, old_id)


def _to_3(db: Database, _folder: Path | None) -> None:
    for statement in SCHEMA_3.split(";"):
        db.run(statement)
    for episode in list(_episodes_in_the_journal(db)):
        db.run("INSERT INTO episodes VALUES (NULL, 'activity', ?, ?, ?, ?, NULL)", *episode)


def _episodes_in_the_journal(db: Database) -> Iterator[tuple[str, float, float, float]]:
    """Yield a name, start, end and age for each episode that the journal's windows make.

    As in the releases that wrote them, a change takes two windows that agree.
    """
    window_s, jitter_s = 10, 5
    name, before, start_s, end_s, end_age_s, before_s = "", "", 0.0, -math.inf, 0.0, 0.0
    for activity, at_s, duration_s, age_s in db.stream(
        f"SELECT CAST(activity AS TEXT), epoch_s - {window_s}, duration_s + 0, age_s - {window_s} "
        "FROM journal WHERE activity != '' AND epoch_s + duration_s + age_s > 0 ORDER BY id"
    ):
        if abs(at_s - end_s) > jitter_s:  # it was stopped, muted or deaf
            if name:
                yield name, start_s, end_s, end_age_s
            name, start_s = activity, at_s
        elif activity == before != name:
            yield name, start_s, before_s, age_s - (at_s - before_s)
            name, start_s = activity, before_s
        before, before_s, end_s, end_age_s = activity, at_s, at_s + duration_s, age_s + duration_s
    if name:
        yield name, start_s, end_s, end_age_s


STEPS = (_to_1, _to_2, _to_3)
VERSION = len(STEPS)


def row_checksum(*values: object) -> int:
    """Return a checksum of some columns, since flash memory rots and SQLite keeps none."""
    return zlib.crc32(b"".join(v if isinstance(v, bytes) else str(v).encode() for v in values))


def version_of(db: Database) -> int:
    version: int = db.column("PRAGMA user_version")[0]
    if version > VERSION:
        raise DomactError(f"{db.path} is from a newer domact; upgrade domact")
    return version


def migrate(db: Database, folder: Path | None, version: int = VERSION) -> Database:
    """Bring a database up to a version of the schema. `folder` holds its bundles."""
    if steps := STEPS[version_of(db) : version]:
        db.run("PRAGMA foreign_keys = OFF")  # or replacing a table would delete its children
        with db.transaction():
            for step in steps:
                step(db, folder)
            db.run(f"PRAGMA user_version = {version}")
        db.run("PRAGMA foreign_keys = ON")
    return db
