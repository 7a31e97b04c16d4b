"""Gathers all that a home has learned, in the form that is applied to each window."""

from collections.abc import Callable

from domact_edge.adaptation.clusters import Cluster, NearestCluster
from domact_edge.adaptation.correction import Correction
from domact_edge.adaptation.places import Places
from domact_edge.adaptation.second_opinion import without_sound_model
from domact_edge.models.outputs import ModelOutputs


class Adaptation:
    """It never changes, so a worker can fit the next one while this one is in use."""

    def __init__(
        self,
        activities: dict[str, bool],
        lessons: dict[str, list[ModelOutputs]],
        clusters: list[Cluster],
        second_opinion: Callable[[ModelOutputs], ModelOutputs] = without_sound_model,
    ) -> None:
        """Fit it. The lessons and the clusters have been through `second_opinion` already."""
        self.second_opinion = second_opinion
        self.activities = activities
        """Whether each activity means that someone is in. The classifier's labels come first."""
        self.cluster_names = {each.id: each.name for each in clusters}
        taught = [each for some in lessons.values() for each in some]
        owners = [list(activities).index(name) for name, some in lessons.items() for _ in some]
        self.taught = set(owners)
        """The indices of the activities that have a lesson."""
        self.correct = Correction(len(activities), taught, owners)
        self.places = Places([each.signature for each in taught], owners)
        self.nearest_cluster = NearestCluster(clusters)
