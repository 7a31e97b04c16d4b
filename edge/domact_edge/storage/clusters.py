"""Stores a home's own clusters."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from domact_edge.adaptation.clusters import Cluster
from domact_edge.adaptation.profiles import Found, Profile
from domact_edge.storage.database import Database
from domact_edge.storage.examples import Examples
from domact_edge.storage.migrations import row_checksum

NAMED = "SELECT cluster FROM taught WHERE cluster IS NOT NULL"


class Clusters:
    def __init__(self, db: Database, examples: Examples) -> None:
        self._db, self._examples = db, examples

    def all(self) -> list[Cluster]:
        """Return every cluster. A damaged one keeps only its id, name and exemplars."""
        clusters = []
        for id_, active, name, bundle, checksum, centre, radius, profile in self._db.rows(
            "SELECT clusters.id, active, activity, bundle, checksum, centre, radius, profile "
            "FROM clusters LEFT JOIN taught ON cluster = clusters.id ORDER BY clusters.id"
        ):
            try:
                if checksum != row_checksum(centre, radius, profile):
                    raise ValueError
                centre = np.frombuffer(centre, "<f4")
                profile = msgspec.json.decode(profile, type=Profile)
            except (ValueError, TypeError, msgspec.DecodeError):
                bundle, centre, radius, profile = "", np.empty(0, np.float32), 0, Profile()
            count = len(self._examples.of_cluster(id_))
            clusters.append(
                Cluster(id_, bool(active), name, bundle, centre, radius, profile, count)
            )
        return clusters

    def active(self) -> list[Cluster]:
        return [each for each in self.all() if each.active]

    def save(self, id_: int | None, bundle: str, found: Found) -> None:
        """Write an active cluster. With no id, it gets one that was never used."""
        profile = msgspec.json.encode(found.profile).decode()
        shape = np.array(found.centre, "<f4").tobytes(), float(found.radius), profile
        self._db.run(
            "INSERT INTO clusters VALUES (?1, 1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (id) DO UPDATE "
            "SET active = 1, bundle = ?2, centre = ?3, radius = ?4, profile = ?5, checksum = ?6",
            *(id_, bundle, *shape, row_checksum(*shape)),
        )

    def set_likeliest_activity(self, cluster: Cluster, activity: str) -> None:
        profile = replace(cluster.profile, likeliest_activity=activity)
        with self._db.transaction():
            self.save(cluster.id, cluster.bundle, Found([*cluster.centre], cluster.radius, profile))
            self._db.run("UPDATE clusters SET active = ? WHERE id = ?", cluster.active, cluster.id)

    def replace_all(self, bundle: str, found: Sequence[Found], ids: dict[int, int]) -> None:
        """Make these the active clusters, beside the named ones. `ids` are by index in `found`."""
        with self._db.transaction():
            self._db.run(f"UPDATE clusters SET active = id IN ({NAMED})")
            for index, each in enumerate(found):
                self.save(ids.get(index), bundle, each)
            inactive = "SELECT id FROM clusters WHERE NOT active"
            self._db.run(f"DELETE FROM examples WHERE cluster IN ({inactive})")
            # No undo can bring back the name of a cluster that is gone.
            self._db.run(f"UPDATE lessons SET activity = '' WHERE cluster IN ({inactive})")
