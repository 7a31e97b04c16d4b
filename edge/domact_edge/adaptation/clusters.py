"""Assigns windows to a home's own clusters, and recognises clusters that are found again."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from domact_edge.adaptation import kmeans
from domact_edge.adaptation.profiles import Found, Profile
from domact_edge.core.ndarrays import Floats
from domact_edge.models.outputs import ModelOutputs

MOST_EXEMPLARS = 50
SAME_WITHIN = 0.75  # of its radius, a centre may move and still be the same cluster
TYPICAL_WITHIN = 1.25  # of its radius, a window may be an exemplar


@dataclass(frozen=True)
class Cluster:
    id: int
    active: bool
    """Whether it was found last time. An inactive one keeps its id in case it comes back."""
    name: str | None
    bundle: str
    """The id of the bundle in whose space its centre lies."""
    centre: Floats
    radius: float
    profile: Profile
    exemplars: int

    def describe(self) -> dict[str, Any]:
        head = {"id": self.id, "name": self.name, "usual_hours": self.profile.usual_hours}
        return {**head, **asdict(self.profile)}

    def placed_by(self, exemplars: list[ModelOutputs], bundle: str) -> "Cluster":
        """Return the cluster centred on its exemplars. A lost radius is taken from them too."""
        points = np.array([kmeans.point(each) for each in exemplars], np.float32)
        radius = self.radius or float(np.sqrt(points.var(axis=0).sum()))
        return replace(self, bundle=bundle, centre=points.mean(axis=0), radius=radius)


class NearestCluster:
    def __init__(self, clusters: list[Cluster]) -> None:
        self._clusters, self._centres = clusters, np.array([each.centre for each in clusters])

    def __call__(self, outputs: ModelOutputs) -> tuple[Cluster | None, bool]:
        """Return the nearest cluster, and whether the window lies within its radius."""
        if not self._clusters:
            return None, False
        index, squared = kmeans.nearest_centre(kmeans.point(outputs), self._centres)
        cluster = self._clusters[index]
        return cluster, squared <= (TYPICAL_WITHIN * cluster.radius) ** 2


def match(old: Sequence[Cluster], found: Sequence[Found]) -> dict[int, int]:
    """Return the old id for each index in `found` that has one, pairing the closest first."""
    pairs = sorted(
        (distance, index, each.id)
        for each in old
        for index, new in enumerate(found)
        if (distance := float(np.linalg.norm(each.centre - np.array(new.centre))))
        <= SAME_WITHIN * each.radius + 1e-3
    )
    ids: dict[int, int] = {}
    for _, index, id_ in pairs:
        if index not in ids and id_ not in ids.values():
            ids[index] = id_
    return ids
