"""Stores lessons from the journal: windows that have no features, and the anchors that do.

`adaptation/anchors.py` says how the anchors carry such a lesson to another bundle.
"""

from dataclasses import dataclass

from domact_edge.features.stored import WindowFeatures
from domact_edge.models.outputs import ModelOutputs
from domact_edge.storage.database import Database
from domact_edge.storage.journal import pack_outputs, unpack_outputs

MOST_OFFERED = 2_000  # of the journal's examples, the nearest in time


@dataclass(frozen=True)
class JournalWindow:
    lesson: int
    heard_by: str
    """The id of the bundle that gave the outputs."""
    outputs: ModelOutputs


class Anchors:
    def __init__(self, db: Database) -> None:
        self._db = db

    def offered(self, bundle: str, near_epoch_s: float) -> dict[int, ModelOutputs]:
        """Return the journal's outputs for its examples and the exemplars, by example's id."""
        rows = self._db.rows(
            "SELECT examples.id, journal.outputs FROM examples CROSS JOIN journal "
            "ON journal.epoch_s = examples.epoch_s AND journal.age_s = examples.age_s "
            "WHERE lesson IS NULL AND journal.bundle = ? "
            f"ORDER BY abs(examples.epoch_s - ?) LIMIT {MOST_OFFERED}",
            *(bundle, near_epoch_s),
        )
        return {id_: outputs for id_, packed in rows if (outputs := unpack_outputs(packed))}

    def add(self, example: int, window: JournalWindow, span: tuple[float, float]) -> None:
        """Copy an example to a lesson. One from outside its span can still be erased as history."""
        outside = "CASE WHEN epoch_s NOT BETWEEN ?4 AND ?5 THEN {} END"
        self._db.run(
            f"INSERT INTO anchors SELECT NULL, ?1, {outside.format('epoch_s')}, "
            f"{outside.format('activity')}, ?2, ?3, features FROM examples WHERE id = ?6",
            *(window.lesson, window.heard_by, pack_outputs(window.outputs), *span, example),
        )

    def of(self, lesson: int, bundle: str) -> dict[int, ModelOutputs]:
        """Return the outputs that a bundle gave a lesson's anchors, by anchor's id."""
        query = "SELECT id, outputs FROM anchors WHERE lesson = ? AND bundle = ?"
        rows = self._db.rows(query, lesson, bundle)
        return {id_: outputs for id_, packed in rows if (outputs := unpack_outputs(packed))}

    def features(self, anchor: int) -> WindowFeatures | None:
        found = self._db.column("SELECT features FROM anchors WHERE id = ?", anchor)
        return WindowFeatures.unpack(found[0]) if found else None

    def add_window(self, window: JournalWindow) -> None:
        """Add a window to its lesson, as an example that has outputs in place of features."""
        self._db.run(
            "INSERT INTO examples (lesson, activity, bundle, outputs, features, heard_by) "
            "SELECT id, activity, '', x'', ?, ? FROM lessons WHERE id = ?",
            *(pack_outputs(window.outputs), window.heard_by, window.lesson),
        )

    def window(self, example: int) -> JournalWindow | None:
        """Return an example, if it is one that was taught from the journal."""
        query = "SELECT lesson, heard_by, features FROM examples WHERE id = ? AND heard_by NOT NULL"
        for lesson, heard_by, packed in self._db.rows(query, example):
            if outputs := unpack_outputs(packed):
                return JournalWindow(lesson, heard_by, outputs)
        return None
