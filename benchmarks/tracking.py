"""The tracker over the real days that it was not fitted on.

Each 10 s of a day is a random test window of that activity, as `domact-edge classify` answered it.
"""

import argparse
from collections import defaultdict
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from commands import HELD_OUT, edge, truth
from domact_edge.core.activities import ABSENCE, ACTIVITIES
from domact_edge.core.clock import ReplayClock
from domact_edge.tracking.tracker import Answer, Tracker
from sins_days import read_days, windows_of

HOLD_WINDOWS = 60
OCCUPIED = {activity: activity != ABSENCE for activity in ACTIVITIES}


def replay(day, pool, rng):
    """For each window: the raw answer, the smoothed one, and whether the room is occupied."""
    clock, rows = ReplayClock(0), []
    tracker = Tracker(clock, 10, 10 * HOLD_WINDOWS)
    for activity in day:
        clock.elapsed_s += 10
        answer = pool[activity][rng.integers(len(pool[activity]))]
        tracker.update(answer, OCCUPIED)
        rows.append((answer.activity, tracker.activity or "", bool(tracker.state()["occupied"])))
    return map(np.array, zip(*rows, strict=True))


def score(day, raw, smoothed, occupied):
    delays, long_runs, at = [], 0, 0
    for activity, run in groupby(day):
        length = len(list(run))
        if length >= 6:
            long_runs += 1
            delays += [
                10 * (first + 1)
                for first in np.flatnonzero(smoothed[at : at + length] == activity)[:1]
            ]
        at += length
    someone = day != ABSENCE
    empty = np.convolve(someone, np.ones(HOLD_WINDOWS + 1))[: len(day)] == 0
    starts = np.r_[False, smoothed[1:] != smoothed[:-1]]
    false_starts = starts & (smoothed != day) & (day == np.roll(day, 3))
    return {
        "activities of a minute found, %": 100 * len(delays) / long_runs,
        "median delay, s": np.median(delays),
        "changes / true changes": starts.sum() / np.sum(day[1:] != day[:-1]),
        "windows right, unsmoothed, %": 100 * np.mean(raw == day),
        "windows right, smoothed, %": 100 * np.mean(smoothed == day),
        "empty time unoccupied, %": 100 * np.mean(~occupied[empty]),
        "occupied time occupied, %": 100 * np.mean(occupied[someone]),
        "false starts an hour of TV": 360 * false_starts[day == "watching_tv"].mean(),
        "false starts an hour of absence": 360 * false_starts[day == ABSENCE].mean(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, help="what render_homes.py wrote")
    parser.add_argument("labels", type=Path, help="living_labels.csv of SINS")
    parser.add_argument("--model", type=Path, default=HELD_OUT)
    args = parser.parse_args()
    day = np.array([activity for activity in windows_of(read_days(args.labels)[1]) if activity])
    rng, rows = np.random.default_rng(0), defaultdict(lambda: ([], []))
    for home in sorted(args.homes.glob("home-*")):
        with TemporaryDirectory() as state:
            options = "--state-dir", state, "--model", args.model
            for taught in (False, True):
                if taught:
                    edge("teach", home / "teach", *options)
                windows, pool = edge("classify", home / "test", *options), defaultdict(list)
                for activity, window in zip(truth(windows), windows, strict=True):
                    pool[activity].append(
                        Answer(window["scores"], window["cluster"], taught=taught)
                    )
                for name, value in score(day, *replay(day, pool, rng)).items():
                    rows[name][taught].append(value)
    print(f"{f'{len(day) / 360:.0f} hours, mean over homes':<36}{'untaught':>9}{'taught':>9}")
    for name, values in rows.items():
        print("{:<36}{:9.2f}{:9.2f}".format(name, *np.mean(values, axis=1)))


if __name__ == "__main__":
    main()
