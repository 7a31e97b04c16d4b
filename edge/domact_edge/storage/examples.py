"""Stores examples: the features of single windows, with a cache of a bundle's outputs for them.

An example belongs to a lesson, to a cluster (as an exemplar), or else to the journal.
"""

from domact_edge.features.stored import WindowFeatures
from domact_edge.models.outputs import ModelOutputs
from domact_edge.storage.database import Database
from domact_edge.storage.migrations import row_checksum

OF_THE_JOURNAL = "lesson IS NULL AND cluster IS NULL"


class Examples:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add_to_lesson(self, features: bytes, lesson: int) -> None:
        """Add a taught window. It repeats the activity, by which a lesson's lost row is rescued."""
        self._db.run(
            "INSERT INTO examples (lesson, activity, bundle, outputs, features) "
            "SELECT id, activity, '', x'', ? FROM lessons WHERE id = ?",
            *(features, lesson),
        )

    def add_heard(
        self,
        features: bytes,
        activity: str,
        age_s: float,
        epoch_s: float | None = None,
        cluster: int | None = None,
    ) -> None:
        """Add a window that was heard as `activity`, to a cluster or else to the journal."""
        self._db.run(
            "INSERT INTO examples (cluster, age_s, epoch_s, bundle, outputs, features, activity) "
            "VALUES (?, ?, ?, '', x'', ?, ?)",
            *(cluster, int(age_s), epoch_s and int(epoch_s), features, activity),
        )

    def of_lesson(self, lesson: int) -> list[int]:
        return self._db.column("SELECT id FROM examples WHERE lesson = ? ORDER BY id", lesson)

    def of_cluster(self, cluster: int | None) -> list[int]:
        """Return the ids of a cluster's exemplars, or with None those of the journal's examples."""
        query = "SELECT id FROM examples WHERE lesson IS NULL AND cluster IS ? ORDER BY id"
        return self._db.column(query, cluster)

    def give_to_cluster(self, id_: int, cluster: int) -> None:
        self._db.run("UPDATE examples SET cluster = ? WHERE id = ?", cluster, id_)

    def features(self, id_: int) -> WindowFeatures | None:
        """Return an example's features, or None if they are gone or damaged."""
        found = self._db.column("SELECT features FROM examples WHERE id = ?", id_)
        return WindowFeatures.unpack(found[0]) if found else None

    def cached_outputs(self, id_: int, bundle: str) -> ModelOutputs | None:
        query = "SELECT outputs, checksum FROM examples WHERE id = ? AND bundle = ?"
        for packed, checksum in self._db.rows(query, id_, bundle):
            if checksum == row_checksum(packed):
                return ModelOutputs.unpack(packed)
        return None

    def cache_outputs(self, outputs: dict[int, bytes], bundle: str) -> None:
        update = "UPDATE examples SET bundle = ?, outputs = ?, checksum = ? WHERE id = ?"
        with self._db.transaction():
            for id_, packed in outputs.items():
                self._db.run(update, bundle, packed, row_checksum(packed), id_)
