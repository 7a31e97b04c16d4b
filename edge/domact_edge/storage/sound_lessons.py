"""Stores the sounds that the user has taught. Their steps are undone among the other lessons'."""

from dataclasses import dataclass

from domact_edge.core.errors import DomactError
from domact_edge.core.names import activity_name
from domact_edge.storage.database import Database

MOST_SOUNDS = 20


@dataclass(frozen=True)
class SoundLessonRow:
    id: int
    sound: str
    kind: str
    epoch_s: int
    content: bytes


class SoundLessons:
    def __init__(self, db: Database) -> None:
        self._db = db

    def all(self) -> list[SoundLessonRow]:
        rows = self._db.rows(
            "SELECT lessons.id, activity, kind, epoch_s, CAST(features AS BLOB) FROM lessons "
            "JOIN sound_examples ON lesson = lessons.id ORDER BY lessons.id"
        )
        return [SoundLessonRow(*row) for row in rows]

    def sounds(self) -> dict[str, bool]:
        """Return the taught sounds, with whether each means that someone is in."""
        sounds: dict[str, bool] = {}
        for name, occupied, has_learned in self._db.rows(
            "SELECT activity, occupied, id IN (SELECT lesson FROM sound_examples) AS has_learned "
            "FROM lessons WHERE is_sound AND (has_learned OR kind IN ('mark', 'rename')) "
            "ORDER BY id"
        ):
            if has_learned or name in sounds:
                sounds[name] = sounds.get(name, False) if occupied is None else bool(occupied)
        return sounds

    def checked_name(self, text: str, built_in: tuple[str, ...]) -> str:
        """Return the sound that the text means, or a new name if there is room for one."""
        taught = self.sounds()
        name = activity_name(text, [*taught, *built_in], "a sound")
        if name not in taught and len(taught) >= MOST_SOUNDS:
            raise DomactError(f"a home has at most {MOST_SOUNDS} taught sounds; forget one first")
        return name

    def fill(self, lesson: int, content: bytes) -> None:
        """Store what a lesson has learned. It repeats the name, by which a lost row is rescued."""
        insert = "INSERT INTO sound_examples SELECT NULL, id, activity, ? FROM lessons WHERE id = ?"
        self._db.run(insert, content, lesson)
