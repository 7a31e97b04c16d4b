"""Stores what the user has taught, as a list of steps that can be undone.

Every step has a row, also a lesson that heard nothing and a cluster's name that a later one has
replaced, so that an undo never reaches past it. The view `taught` has the rows that count.
"""

from dataclasses import dataclass
from typing import Literal

from domact_edge.core.activities import ABSENCE
from domact_edge.core.errors import DomactError
from domact_edge.core.names import activity_name, snake_case
from domact_edge.storage.database import Database
from domact_edge.storage.examples import Examples

MOST_ACTIVITIES = 64

Kind = Literal["live", "recent", "span", "folder", "cluster", "mark", "rename"]
"""A `mark` only says whether something is occupied. Neither it nor a `rename` has windows."""


@dataclass(frozen=True)
class Lesson:
    id: int
    activity: str
    kind: Kind
    epoch_s: int
    examples: list[int]


class Lessons:
    def __init__(self, db: Database, examples: Examples) -> None:
        self._db, self._examples = db, examples

    def activities(self, labels: list[str]) -> dict[str, bool]:
        """Return a model's labels and then the taught activities, with whether each is occupied.

        A label that was taught before the model knew it keeps the user's spelling.
        """
        steps = self._db.rows(
            "SELECT id, activity, occupied, 1 FROM taught UNION ALL "
            "SELECT id, activity, occupied, 0 FROM lessons WHERE kind IN ('mark', 'rename') "
            "AND is_sound IS NULL ORDER BY id"
        )
        spelt = {snake_case(name): name for _, name, _, is_lesson in steps if is_lesson}
        activities = {spelt.get(snake_case(label), label): label != ABSENCE for label in labels}
        for _, name, occupied, is_lesson in steps:
            if is_lesson or name in activities:
                usual = activities.get(name, True)
                activities[name] = usual if occupied is None else bool(occupied)
        return activities

    def checked_name(self, text: str, labels: list[str]) -> str:
        """Return the activity that the text means, or a new name if there is room for one."""
        known = self.activities(labels)
        if (name := activity_name(text, known)) not in known and len(known) >= MOST_ACTIVITIES:
            raise DomactError(f"a home has at most {MOST_ACTIVITIES} activities; forget one first")
        return name

    def add(
        self,
        activity: str,
        kind: Kind,
        epoch_s: float,
        occupied: bool | None,
        cluster: int | None = None,
        step: int | None = None,
        is_sound: bool = False,
    ) -> int:
        """Add a lesson, as a step of its own unless one is given, and return its id."""
        insert = "INSERT INTO lessons VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
        values = activity, kind, int(epoch_s), step, occupied, cluster, is_sound or None
        with self._db.transaction():
            row = self._db.run(insert, *values)
            self._db.run("UPDATE lessons SET step = id WHERE step IS NULL")
        return row.lastrowid or 0

    def all(self) -> list[Lesson]:
        rows = self._db.rows("SELECT id, activity, kind, epoch_s, cluster FROM taught ORDER BY id")
        of_lesson, of_cluster = self._examples.of_lesson, self._examples.of_cluster
        return [
            Lesson(id_, activity, kind, epoch_s, of_cluster(cluster) if cluster else of_lesson(id_))
            for id_, activity, kind, epoch_s, cluster in rows
        ]

    def exists(self, lesson: int) -> bool:
        return bool(self._db.rows("SELECT 1 FROM lessons WHERE id = ?", lesson))

    def kind_of(self, lesson: int) -> Kind:
        kind: Kind = self._db.column("SELECT kind FROM lessons WHERE id = ?", lesson)[0]
        return kind

    def last_step(self) -> list[int]:
        latest = "SELECT step FROM lessons ORDER BY id DESC LIMIT 1"
        return self._db.column(f"SELECT id FROM lessons WHERE step = ({latest})")

    def with_earlier_names(self, lesson: int) -> list[int]:
        """Return a lesson, and if it names a cluster, the names that it replaced."""
        cluster = "SELECT cluster FROM taught WHERE id = ?1"
        itself = "id = ?1 AND kind NOT IN ('mark', 'rename')"
        query = f"SELECT id FROM lessons WHERE ({itself}) OR cluster = ({cluster})"
        return self._db.column(query, lesson)
