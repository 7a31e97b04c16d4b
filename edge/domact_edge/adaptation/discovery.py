"""Finds clusters in a sample of windows, and describes each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from domact_edge.adaptation import kmeans
from domact_edge.adaptation.profiles import Found, Profile
from domact_edge.core.errors import DomactError
from domact_edge.models.outputs import ModelOutputs

SAMPLED_AN_ACTIVITY = 1_000
FEWEST_WINDOWS = 10
RARE_WINDOWS = 30  # an activity with fewer is not made to weigh as much as the common ones
CLEAR_DIRECTION = 0.7  # the length of the mean of the directions, as unit vectors


@dataclass(frozen=True)
class Sample:
    outputs: ModelOutputs
    activity: str
    direction_deg: int | None
    epoch_s: float | None = None
    stands_for: float = 1.0
    """How many windows the sample represents."""


def discover(samples: Sequence[Sample], count: int | None) -> list[Found]:
    """Return `count` clusters, or as many as suit the samples, the largest first."""
    if len(samples) < (needed := max(FEWEST_WINDOWS, count or 0)):
        raise DomactError(
            f"discovery needs {needed} windows and has {len(samples)}; let domact listen for "
            "longer with its journal on, or give recordings"
        )
    points = np.array([kmeans.point(sample.outputs) for sample in samples])
    # A day is mostly absence and TV. Weighted as it comes, k-means would split those and lump
    # the rest, so each activity that the models hear weighs alike.
    sizes = Counter(sample.activity for sample in samples)
    weights = np.array([1 / max(sizes[sample.activity], RARE_WINDOWS) for sample in samples])
    centres = kmeans.find_centres(points, weights, count)
    distances = kmeans.squared_distances(points, centres)
    members, total = distances.argmin(axis=1), sum(sample.stands_for for sample in samples)
    found = []
    for index in np.unique(members):
        rows = np.flatnonzero(members == index)
        radius = float(np.sqrt(distances[rows, index].mean()))
        profile = _profile([samples[row] for row in rows.tolist()], total)
        found.append(Found(centres[index].tolist(), radius, profile))
    return sorted(found, key=lambda each: -each.profile.share)


def _profile(members: list[Sample], total: float) -> Profile:
    activities: dict[str, float] = {}
    hours, directions = [0.0] * 24, []
    for sample in members:
        activities[sample.activity] = activities.get(sample.activity, 0) + sample.stands_for
        if sample.epoch_s is not None:
            hours[datetime.fromtimestamp(sample.epoch_s).hour] += sample.stands_for
        if sample.direction_deg is not None:
            directions.append(np.exp(1j * np.radians(sample.direction_deg)))
    size, likeliest = sum(activities.values()), max(activities, key=activities.__getitem__)
    pointing = np.sum(directions) / len(members)
    clear = abs(pointing) >= CLEAR_DIRECTION
    return Profile(
        share=round(size / total, 4),
        likeliest_activity=likeliest,
        agreement=round(activities[likeliest] / size, 2),
        direction_deg=round(float(np.degrees(np.angle(pointing)))) % 360 if clear else None,
        hours=[round(each / size, 3) for each in hours],
    )
