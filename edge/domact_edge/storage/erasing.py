"""Erases from a home. This file alone knows every place where a thing is kept."""

import mmap
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from domact_edge.core.episodes import ACTIVITY, SOUND
from domact_edge.core.errors import DomactError
from domact_edge.core.names import find_name
from domact_edge.storage import layout
from domact_edge.storage.bundles import delete_copies
from domact_edge.storage.clusters import NAMED
from domact_edge.storage.erasure import Erasure
from domact_edge.storage.home import Home
from domact_edge.storage.recordings import Recordings

COPIES = layout.BACKUPS, layout.DAMAGED, layout.RESCUED
NAMES = """
SELECT activity FROM lessons WHERE is_sound IS NULL UNION SELECT activity FROM journal
UNION SELECT activity FROM examples WHERE lesson IS NULL UNION SELECT activity FROM anchors
UNION SELECT name FROM episodes WHERE kind = 'activity'
UNION SELECT old FROM renames JOIN lessons ON lesson = id WHERE is_sound IS NULL
"""
NAMED_SO = "activity = ?1 OR id IN (SELECT lesson FROM renames WHERE old = ?1)"
SOUND_NAMES = """
SELECT activity FROM lessons WHERE is_sound UNION SELECT name FROM episodes WHERE kind = 'sound'
UNION SELECT old FROM renames JOIN lessons ON lesson = id WHERE is_sound
"""


@dataclass(frozen=True)
class Erased:
    lessons: int
    windows: int
    clips: int


def erase(home: Home, erasure: Erasure, labels: list[str]) -> Erased:
    """Erase from the database, its copies and the recordings. `labels` are the model's own."""
    recorded = home.recordings.activities() if home.recordings else {}
    names = _names_covered(home, erasure, labels, list(recorded))
    # Files go first, since on a full disk they make room.
    with_clips = () if erasure.sound is not None else names & {*recorded}
    clips = sum(home.recordings.erase(recorded[name]) for name in with_clips if home.recordings)
    _delete_copies(home.folder, *COPIES)
    before = _count_lessons(home)
    windows = home.db.even_if_full(lambda: _erase_rows(home, erasure, names, labels))
    if erasure.everything or _file_holds(home, names - {*labels, *home.state.untaught_sounds}):
        with suppress(layout.StorageError):  # it needs room, and the rows are overwritten already
            home.db.run("VACUUM")
    return Erased(before - _count_lessons(home), windows, clips)


def erase_lessons(home: Home, lessons: list[int]) -> None:
    """Erase some lessons and their features. The history of their activities stays."""

    def delete_rows() -> None:
        for lesson in lessons:
            home.db.run("DELETE FROM lessons WHERE id = ?", lesson)
        delete_expired(home)

    _delete_copies(home.folder, layout.BACKUPS)
    home.db.even_if_full(delete_rows)


def delete_expired(home: Home) -> None:
    """Delete the exemplars from forgotten history that no cluster's name needs any more."""
    home.db.run(f"DELETE FROM examples WHERE cluster > 0 AND cluster NOT IN ({NAMED}) AND expired")


def erase_folder(folder: Path) -> None:
    """Delete all that domact put in a home's folder but the sound model, which rooms share."""
    recordings = Recordings(folder)
    for each in recordings.activities().values():
        recordings.erase(each)
    delete_copies(folder, but=set())
    for cache in folder.glob(f"{layout.ENGINES}/{'[0-9a-f]' * 16}"):
        shutil.rmtree(cache)
    _delete_copies(folder, *COPIES, layout.RESTORED_SETTINGS, layout.DATABASE, layout.SOCKET)
    with suppress(OSError):
        (folder / layout.ENGINES).rmdir()


def _count_lessons(home: Home) -> int:
    return len(home.lessons.all()) + len(home.sound_lessons.all())


def _names_covered(
    home: Home, erasure: Erasure, labels: list[str], recorded: list[str]
) -> set[str]:
    """Return every spelling of the activity or the sound that the home holds anywhere."""
    if (wanted := erasure.sound if erasure.activity is None else erasure.activity) is None:
        return set(recorded) if erasure.everything else set()
    kind, known = ACTIVITY if erasure.sound is None else SOUND, []
    held = {end.activity for end in home.state.pending_ends if end.kind == kind}
    if kind == SOUND:
        held |= {*home.db.column(SOUND_NAMES)}
    else:
        held |= {*recorded, *home.db.column(NAMES)}
        held |= {cluster.profile.likeliest_activity for cluster in home.clusters.all()}
        # A home may have both `Dish washing` and `dishwashing`, from when they were two names.
        known = list(home.lessons.activities(labels))
    others = set(known) - {find_name(wanted, known)}
    if names := {name for name in held - others if name and erasure.covers(name, kind=kind)}:
        return names
    raise DomactError(f"the home holds nothing of {wanted}; see `domact-edge teach --list`")


def _erase_rows(home: Home, erasure: Erasure, names: set[str], labels: list[str]) -> int:
    """Delete the rows and state that an erasure covers, and return how many windows of history."""
    db, state, windows = home.db, home.state, 0
    if erasure.everything:
        windows = db.run("DELETE FROM journal").rowcount
        for table in ("episodes", "examples", "lessons", "clusters"):
            db.run(f"DELETE FROM {table}")
    elif erasure.span:
        windows = _erase_history(home, "epoch_s BETWEEN ? AND ?", *erasure.span)
        home.episodes.erase_span(*erasure.span)
    elif erasure.sound is not None:
        for name in names:
            db.run("DELETE FROM episodes WHERE kind = 'sound' AND name = ?", name)
            db.run(f"DELETE FROM lessons WHERE is_sound AND ({NAMED_SO})", name)
    else:
        own = list(home.lessons.activities(labels))[: len(labels)]
        for name in names:
            windows += _erase_activity(home, name, is_new=name not in (*own, *labels))
    delete_expired(home)
    if erasure.covers(epoch_s=state.occupied_epoch_s):
        state.occupied_epoch_s = 0
    # An end has no calendar time, so it goes with any span that the last of the journal is in.
    recent = erasure.span and not db.rows(
        "SELECT 1 FROM journal WHERE epoch_s > ?", erasure.span[1]
    )
    ends = () if recent else state.pending_ends
    state.pending_ends = tuple(e for e in ends if not erasure.covers(e.activity, kind=e.kind))
    state.erasures += 1
    return windows


def _erase_activity(home: Home, name: str, is_new: bool) -> int:
    """Delete an activity's lessons. A new activity's clusters and history go too."""
    db = home.db
    for each in home.clusters.all():
        sounds_like = is_new and each.profile.likeliest_activity == name
        if (is_new and each.name == name) or (sounds_like and each.name is None):
            db.run("DELETE FROM clusters WHERE id = ?", each.id)
        elif each.name == name:  # an earlier name must not come back
            db.run("DELETE FROM lessons WHERE cluster = ?", each.id)
        elif sounds_like:
            home.clusters.set_likeliest_activity(each, each.name or "")
    db.run(f"DELETE FROM lessons WHERE is_sound IS NULL AND ({NAMED_SO})", name)
    if not is_new:
        return 0
    db.run("DELETE FROM episodes WHERE kind = 'activity' AND name = ?", name)
    return _erase_history(home, "activity = ?", name)


def _erase_history(home: Home, where: str, *values: object) -> int:
    """Delete windows of history. A named cluster's exemplars are its lesson, and stay."""
    home.db.run(
        f"UPDATE examples SET expired = 1, age_s = NULL, epoch_s = NULL, activity = NULL "
        f"WHERE cluster IN ({NAMED}) AND {where}",
        *values,
    )
    home.db.run(f"DELETE FROM examples WHERE lesson IS NULL AND {where}", *values)
    home.db.run(f"DELETE FROM anchors WHERE {where}", *values)
    return home.db.run(f"DELETE FROM journal WHERE {where}", *values).rowcount


def _file_holds(home: Home, names: set[str]) -> bool:
    """Return whether a name lingers where SQLite once moved a row from, which it does not wipe."""
    if not (names and home.db.path):
        return False
    # Closing any descriptor of the file drops SQLite's locks, so no transaction may be under way.
    with (
        home.db.lock,
        home.db.path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        return any(content.find(name.encode()) >= 0 for name in names)


def _delete_copies(folder: Path | None, *patterns: str) -> None:
    """Delete these files, and whatever a restore has kept or left behind."""
    if folder is None:
        return
    shutil.rmtree(folder / layout.RESTORING, ignore_errors=True)
    for pattern in (*patterns, layout.REPLACED):
        for file in (*folder.glob(pattern), *folder.glob(f"{pattern}-journal")):
            file.unlink(missing_ok=True)
