"""What the user has taught, lesson by lesson."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from domact_edge.core.activities import ABSENCE
from domact_edge.core.errors import DomactError
from domact_edge.core.names import activity_name, fold_name
from domact_edge.home.examples import Examples
from domact_edge.home.store import Store
from domact_edge.models.traces import Trace

MOST_ACTIVITIES = 64
MOST_WINDOWS_A_LESSON = 360
USED_AN_ACTIVITY, USED_IN_ALL = 120, 1_200  # fitting takes the cube of the number used

Item = TypeVar("Item")


@dataclass(frozen=True)
class Lesson:
    id: int
    activity: str
    kind: str
    """`live`, `recent`, `folder` or `cluster`."""
    epoch_s: int
    windows: int


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """At most so many, evenly over all."""
    count = min(most, len(items))
    return [items[index * len(items) // count] for index in range(count)]


class Lessons:
    """Writes are part of the caller's transaction."""

    def __init__(self, store: Store, examples: Examples, labels: list[str]) -> None:
        self._db, self._examples = store.db, examples
        taught = {
            fold_name(name): name for (name,) in self._db.execute("SELECT name FROM activities")
        }
        self.labels = [taught.get(fold_name(label), label) for label in labels]
        """The model's, in the user's spelling where one was taught before the model knew it."""

    def activities(self) -> dict[str, bool]:
        """The model's and the taught ones, and whether each means that someone is in."""
        taught = self._db.execute("SELECT name, occupied FROM activities ORDER BY rowid")
        own = {label: label != ABSENCE for label in self.labels}
        return own | {name: bool(occupied) for name, occupied in taught}

    def begin(self, text: str, kind: str, epoch_s: float, occupied: bool | None) -> tuple[int, str]:
        known = self.activities()
        name = activity_name(text, known)
        if name not in known and len(known) >= MOST_ACTIVITIES:
            raise DomactError(f"a home has at most {MOST_ACTIVITIES} activities; forget one first")
        self._db.execute(
            "INSERT INTO activities VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET occupied = ?2",
            [name, known.get(name, True) if occupied is None else occupied],
        )
        insert = "INSERT INTO lessons VALUES (NULL, ?, ?, ?)"
        return int(self._db.execute(insert, [name, kind, int(epoch_s)]).lastrowid or 0), name

    def all(self) -> list[Lesson]:
        rows = self._db.execute("SELECT * FROM lessons ORDER BY id").fetchall()
        return [
            Lesson(id_, activity, kind, epoch_s, len(self._example_ids(id_)))
            for id_, activity, kind, epoch_s in rows
        ]

    def erase(self, lesson: int) -> None:
        self._db.execute("DELETE FROM lessons WHERE id = ?", [lesson])
        self._db.execute("DELETE FROM activities WHERE name NOT IN (SELECT activity FROM lessons)")

    def example_ids(self) -> dict[str, list[list[int]]]:
        """By activity, and then by lesson."""
        by_activity: dict[str, list[list[int]]] = {}
        for id_, activity in self._db.execute("SELECT id, activity FROM lessons").fetchall():
            if ids := self._example_ids(id_):
                by_activity.setdefault(activity, []).append(ids)
        return by_activity

    def traces(self) -> dict[str, list[Trace]]:
        """By activity. Each lesson has an equal say, however long it was."""
        by_activity = self.example_ids()
        most = min(USED_AN_ACTIVITY, USED_IN_ALL // max(len(by_activity), 1))
        return {
            activity: self._examples.traces(
                id_ for ids in lessons[-most:] for id_ in spread(ids, max(most // len(lessons), 1))
            )
            for activity, lessons in by_activity.items()
        }

    def _example_ids(self, lesson: int) -> list[int]:
        named = "lesson IS NULL AND cluster IN (SELECT id FROM clusters WHERE lesson = ?1)"
        return self._examples.ids(f"lesson = ?1 OR ({named})", lesson)
