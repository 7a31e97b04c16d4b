"""Reads the real days of the SINS living room (KU Leuven), for the benchmarks that replay them."""

import csv
from datetime import datetime, timedelta

import numpy as np

from domact_edge.core.activities import ACTIVITIES

FITTED_DAYS = 3  # the tracker's settings come from these
RENAMED = {
    "calling": "social_activity",
    "visit": "social_activity",
    "vacuumcleaner": "vacuum_cleaner",
}


def read_days(path):
    """The first days and the rest, each as (activity, seconds); `dont use` is None."""
    with path.open() as file:
        rows = list(csv.reader(file, delimiter=";"))[1:]
    end = datetime.fromisoformat(rows[0][1]) + timedelta(days=FITTED_DAYS)
    halves = [], []
    for label, *times in rows:
        start, stop = map(datetime.fromisoformat, times)
        name = label.replace(" ", "_")
        activity = None if name == "dont_use" else RENAMED.get(name, name)
        assert activity in (None, *ACTIVITIES), activity
        spans, seconds = halves[start >= end], (stop - start).total_seconds()
        if spans and spans[-1][0] == activity:
            seconds += spans.pop()[1]
        spans.append((activity, seconds))
    return halves


def windows_of(spans):
    """The activity in the middle of each 10 s."""
    ends_s = np.cumsum([seconds for _, seconds in spans])
    return [spans[index][0] for index in np.searchsorted(ends_s, np.arange(5, ends_s[-1], 10))]
