"""Renames an activity or a sound everywhere in a home, as a step that can be undone."""

import json
from typing import NamedTuple

from domact_edge.core.episodes import ACTIVITY, SOUND, Kind
from domact_edge.storage.home import Home

# Where each kind's names are: a table, its column, and which of its rows.
PLACES = {
    ACTIVITY: (
        ("lessons", "activity", "is_sound IS NULL"),
        ("examples", "activity", "1"),
        ("anchors", "activity", "1"),
        ("journal", "activity", "1"),
        ("episodes", "name", "kind = 'activity'"),
    ),
    SOUND: (
        ("lessons", "activity", "is_sound"),
        ("sound_examples", "name", "1"),
        ("episodes", "name", "kind = 'sound'"),
    ),
}

Changed = dict[str, list[int | str]]
"""The ids of the rows that a merge changed, by table, and likewise its clusters and clips."""


class Renaming(NamedTuple):
    kind: Kind
    old: str
    new: str


def rename(home: Home, renaming: Renaming, epoch_s: float, occupied: bool | None) -> None:
    """Make the change. For a merge, `occupied` is that of the new name, which it keeps."""
    kind, old, new = renaming
    with home.db.transaction():
        has_history = home.db.rows(
            "SELECT 1 FROM episodes WHERE kind = ? AND name = ? LIMIT 1", kind, new
        )
        changed = _replace(home, renaming, None)
        step = home.lessons.add(new, "rename", epoch_s, occupied, is_sound=kind == SOUND)
        is_merge = occupied is not None or bool(has_history)
        home.db.run(
            "INSERT INTO renames VALUES (?, ?, ?)", step, old, json.dumps(is_merge and changed)
        )


def take_back(home: Home, step: int) -> Renaming | None:
    """Undo a step if it was a renaming, and return the change that this made.

    After a merge, only what had the old name gets it back. After a plain renaming, so does all
    that was heard since.
    """
    query = "SELECT is_sound, activity, old, changed FROM renames JOIN lessons ON lesson = id"
    for is_sound, new, old, changed in home.db.rows(f"{query} WHERE id = ?", step):
        reverse = Renaming(SOUND if is_sound else ACTIVITY, new, old)
        with home.db.transaction():
            home.db.run("DELETE FROM lessons WHERE id = ?", step)
            _replace(home, reverse, json.loads(changed) or None)
        return reverse
    return None


def _replace(home: Home, renaming: Renaming, only: Changed | None) -> Changed:
    """Replace the name, everywhere or only in some places, and return where."""
    (kind, old, new), changed = renaming, Changed()
    for table, column, of_kind in PLACES[kind]:
        among = "id IN (SELECT value FROM json_each(?))"
        if only is None:
            ids = home.db.column(f"SELECT id FROM {table} WHERE {column} = ? AND {of_kind}", old)
        changed[table] = ids if only is None else only[table]
        update = f"UPDATE {table} SET {column} = ? WHERE {column} = ? AND {among}"
        home.db.run(update, new, old, json.dumps(changed[table]))
    if kind == ACTIVITY:
        changed["clusters"] = []
        for each in home.clusters.all():
            if each.profile.likeliest_activity == old and (not only or each.id in only["clusters"]):
                home.clusters.set_likeliest_activity(each, new)
                changed["clusters"].append(each.id)
        if home.recordings:
            changed["clips"] = [*home.recordings.move(old, new, only["clips"] if only else None)]
    return changed
