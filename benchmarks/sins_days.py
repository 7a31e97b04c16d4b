"""Fits the tracker's routine on three real days, and rewrites its file. It measures nothing.

The days are those of the SINS living room (KU Leuven), which other benchmarks read through here.
"""

import argparse
import csv
import json
from collections import Counter
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np

from domact_edge.core.activities import ACTIVITIES
from domact_edge.tracking.routine import ROUTINE

FITTED_DAYS = 3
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


def fit(spans):
    changes = Counter((before[0], after[0]) for before, after in pairwise(spans))
    routine = {}
    for activity in ACTIVITIES:
        durations = [seconds for name, seconds in spans if name == activity]
        routine[activity] = {
            "mean_s": round(sum(durations) / len(durations)),
            "followed_by": {to: n for to in ACTIVITIES if (n := changes[activity, to])},
        }
    return routine


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    ROUTINE.write_text(json.dumps(fit(read_days(parser.parse_args().labels)[0]), indent=2) + "\n")
