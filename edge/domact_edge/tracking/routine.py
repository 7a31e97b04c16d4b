"""Says how much evidence a change of activity needs, from how often real days have it."""

import json
from functools import lru_cache
from pathlib import Path

import numpy as np

from domact_edge.core.activities import ABSENCE
from domact_edge.core.ndarrays import Doubles

# How long each activity lasted and what followed it, over three days of the SINS data set.
ROUTINE = Path(__file__).with_name("routine.json")
USUAL_S = 600  # also how long an activity lasts that the routine lacks
UNSEEN_CHANGES = 0.5  # counted for every change, since other homes have other habits

# In nepers. They were chosen on simulated days, for short delays at few false changes.
BASE, MOST = 3.9, 6.5
RARITY_WEIGHT, DURATION_WEIGHT = 0.45, 0.75
FROM_ABSENCE, TO_ABSENCE = -4.2, 0.7  # an empty room has a guard of its own, in `occupancy.py`
BETWEEN_VOICES = 0.5  # the classifier can take a TV for talk for minutes on end
OVER_THE_TV = 2.5  # the TV stays on behind housework, so its score says little against that

TV, TALK = "watching_tv", "social_activity"
HOUSEWORK = "cooking", "dishwashing", "eating", "vacuum_cleaner"


@lru_cache(maxsize=1)
def thresholds(activities: tuple[str, ...]) -> Doubles:
    """Return the evidence that it takes to go from a row's activity to a column's."""
    routine = json.loads(ROUTINE.read_bytes())
    rows = [routine.get(name, {"mean_s": USUAL_S, "followed_by": {}}) for name in activities]
    counts = np.array([[row["followed_by"].get(to, 0) for to in activities] for row in rows], float)
    # A taught activity is as likely to come next as the average one.
    counts[:, [name not in routine for name in activities]] = counts.mean(axis=1, keepdims=True)
    counts += UNSEEN_CHANGES
    rarity = np.log((counts.sum(axis=1) - counts.diagonal()).clip(1)[:, None] / counts)
    duration = np.log([[row["mean_s"] / USUAL_S] for row in rows])
    is_absence, is_voice = np.isin(activities, [ABSENCE]), np.isin(activities, [TV, TALK])
    nepers = BASE + RARITY_WEIGHT * rarity + DURATION_WEIGHT * duration
    nepers += FROM_ABSENCE * is_absence[:, None] + TO_ABSENCE * is_absence
    nepers = np.minimum(nepers, MOST) + BETWEEN_VOICES * np.outer(is_voice, is_voice)
    nepers[np.ix_(np.isin(activities, [TV]), np.isin(activities, HOUSEWORK))] = OVER_THE_TV
    return np.asarray(nepers)
