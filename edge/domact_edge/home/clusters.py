"""The home's own clusters: their ids, names and exemplars."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from domact_edge.core.ndarrays import Floats
from domact_edge.home import clustering
from domact_edge.home.examples import JOURNALS_OWN, Examples
from domact_edge.home.store import Store
from domact_edge.models.traces import Trace

MOST_EXEMPLARS = 50
SAME_WITHIN = 0.75  # of its radius, a centre may move and still be the same cluster
TYPICAL_WITHIN = 1.25  # of its radius, a window may be an exemplar
USUAL_SHARE = 0.7  # the usual hours are the fewest that hold this much


@dataclass(frozen=True)
class Profile:
    """What lets a person name a cluster without listening to it."""

    share: float
    likeliest_activity: str
    agreement: float
    """The share of its windows that have that activity."""
    direction_deg: int | None
    hours: list[float]
    """Its share in each hour of the day, local time; zeros if it was found in recordings."""

    @property
    def usual_hours(self) -> str:
        ranked = np.argsort(self.hours)[::-1]
        count = int(np.searchsorted(np.cumsum(np.array(self.hours)[ranked]), USUAL_SHARE)) + 1
        usual = sorted(int(hour) for hour in ranked[:count] if self.hours[hour])
        runs = [
            [hour for _, hour in run] for _, run in groupby(enumerate(usual), lambda x: x[1] - x[0])
        ]
        return ", ".join(f"{run[0]:02d}-{run[-1] + 1:02d}" for run in runs)


@dataclass(frozen=True)
class Found:
    centre: list[float]
    radius: float
    profile: Profile


@dataclass(frozen=True)
class Cluster:
    id: int
    active: bool
    """An inactive one was not found last time. It keeps its id in case it comes back."""
    lesson: int | None
    name: str | None
    centre: Floats
    """Empty if a new bundle found no exemplar to place it by."""
    radius: float
    profile: Profile
    exemplars: int

    def describe(self) -> dict[str, Any]:
        head = {"id": self.id, "name": self.name, "usual_hours": self.profile.usual_hours}
        return {**head, **asdict(self.profile)}


class Clusters:
    """Writes are part of the caller's transaction, and show after `load`."""

    def __init__(self, store: Store, examples: Examples) -> None:
        self._store, self._db, self._examples = store, store.db, examples
        self._all: list[Cluster] = []
        self.active: list[Cluster] = []

    def load(self) -> None:
        rows = self._db.execute(
            "SELECT clusters.id, active, lesson, activity, bundle, centre, radius, profile "
            "FROM clusters LEFT JOIN lessons ON lesson = lessons.id ORDER BY clusters.id"
        ).fetchall()
        self._all = []
        for id_, active, lesson, name, bundle, centre, radius, profile in rows:
            exemplars = self._examples.ids("lesson IS NULL AND cluster = ?", id_)
            centre, profile = np.frombuffer(centre, "<f4"), Profile(**json.loads(profile))
            cluster = Cluster(
                id_, bool(active), lesson, name, centre, radius, profile, len(exemplars)
            )
            same_bundle = bundle == self._examples.bundle
            self._all.append(cluster if same_bundle else self._carry_over(cluster, exemplars))
        self.active = [each for each in self._all if each.active]
        self._placed = [each for each in self.active if len(each.centre)]
        self._centres = np.array([each.centre for each in self._placed])

    def _carry_over(self, cluster: Cluster, exemplars: list[int]) -> Cluster:
        if not exemplars:  # its row stays as it is, in case the old bundle returns
            return replace(cluster, centre=np.empty(0, np.float32))
        points = [clustering.point(trace) for trace in self._examples.traces(exemplars)]
        centre = np.mean(points, axis=0).astype("<f4")
        if self._store.writable:
            update = "UPDATE clusters SET bundle = ?, centre = ? WHERE id = ?"
            self._db.execute(update, [self._examples.bundle, centre.tobytes(), cluster.id])
        return replace(cluster, centre=centre)

    def assign(self, trace: Trace) -> tuple[Cluster, bool] | None:
        """The nearest cluster, and whether the window is typical of it."""
        if not self._placed:
            return None
        index, squared = clustering.nearest_centre(clustering.point(trace), self._centres)
        cluster = self._placed[index]
        return cluster, squared <= (TYPICAL_WITHIN * cluster.radius) ** 2

    def adopt(self, found: Sequence[Found]) -> None:
        """A cluster that is found again keeps its id. A named one stays even if it is not."""
        self._db.execute("UPDATE clusters SET active = lesson IS NOT NULL")
        ids = self._match(found)
        for index, each in enumerate(found):
            centre, profile = (
                np.array(each.centre, "<f4").tobytes(),
                json.dumps(asdict(each.profile)),
            )
            self._db.execute(
                "INSERT INTO clusters VALUES (?1, 1, NULL, ?2, ?3, ?4, ?5) ON CONFLICT (id) DO "
                "UPDATE SET active = 1, bundle = ?2, centre = ?3, radius = ?4, profile = ?5",
                [ids.get(index), self._examples.bundle, centre, each.radius, profile],
            )
        inactive = "SELECT id FROM clusters WHERE NOT active"
        self._db.execute(f"DELETE FROM examples WHERE cluster IN ({inactive})")
        self.load()
        self._promote_specimens()

    def _match(self, found: Sequence[Found]) -> dict[int, int]:
        """Closest pairs first."""
        pairs = sorted(
            (distance, index, old.id)
            for old in self._all
            for index, new in enumerate(found)
            if len(old.centre)
            and (distance := float(np.linalg.norm(old.centre - np.array(new.centre))))
            <= SAME_WITHIN * old.radius + 1e-3
        )
        ids: dict[int, int] = {}
        for _, index, id_ in pairs:
            if index not in ids and id_ not in ids.values():
                ids[index] = id_
        return ids

    def _promote_specimens(self) -> None:
        """The journal's examples become exemplars, newest first, while there is room."""
        room = {each.id: MOST_EXEMPLARS - each.exemplars for each in self.active}
        ids = self._examples.ids(f"{JOURNALS_OWN} AND bundle = ?", self._examples.bundle)[::-1]
        for id_, trace in zip(ids, self._examples.traces(ids), strict=True):
            if (assigned := self.assign(trace)) and room[cluster := assigned[0].id] > 0:
                room[cluster] -= 1
                self._db.execute("UPDATE examples SET cluster = ? WHERE id = ?", [cluster, id_])
