"""False alarms of the unusual-day notice on real days, and how it finds days that are planted.

There are six real days, from 06:00 to 06:00. Each is judged every half hour, after two weeks that
are made of the other five in a random order. With --sounds, the days are also played in a
simulated home through `run`, untaught, and what it published is judged in the same way.
"""

import argparse
import csv
import os
import time
from collections import defaultdict
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import numpy as np

from commands import HELD_OUT
from continuous_days import Days
from domact_edge.core.activities import ABSENCE, ACTIVITIES
from domact_edge.core.episodes import Episode
from domact_edge.tracking.unusual import LEAST_DAYS, MEALS, unusual
from reaction import replay
from render_homes import furnish, read_sounds
from sins_days import read_days

HOUR_S, DAY_S, FIRST_HOUR = 3_600, 86_400, 6
UNHEARD, ORDERS = -1, 3
AWAKE_DAY = 4  # the TV ran all its night, which looks like a habit once the day is repeated
OCCUPIED = {name: name != ABSENCE for name in ACTIVITIES}
# name: the finding that it should give, the hours from and to, and what is heard instead
PLANTED = {
    "nobody gets up": ("nobody", 6, 30, ABSENCE),
    "nobody from 15:00": ("nobody", 15, 30, ABSENCE),
    "no meal all day": ("no_meal", 6, 30, "working"),
    "awake from 03:00 to 06:00": ("night_awake", 27, 30, "working"),
}


def true_days(labels):
    """Return the index of each second's activity, as (days, seconds)."""
    with labels.open() as file:
        start = datetime.fromisoformat(list(csv.reader(file, delimiter=";"))[1][1])
    spans = [span for half in read_days(labels) for span in half]
    codes = [ACTIVITIES.index(name) if name else UNHEARD for name, _ in spans]
    ends_s = np.cumsum([seconds for _, seconds in spans])
    first_s = (start.replace(hour=FIRST_HOUR, minute=0, second=0) - start).total_seconds()
    seconds = np.arange(first_s, first_s + (ends_s[-1] - first_s) // DAY_S * DAY_S)
    return np.array(codes, "i1")[np.searchsorted(ends_s, seconds)].reshape(-1, DAY_S)


def runs(codes):
    edges = [0, *(np.flatnonzero(np.diff(codes)) + 1).tolist(), len(codes)]
    return [(int(codes[start]), start, stop) for start, stop in pairwise(edges)]


def published_days(days, sounds):
    """Return what `run` makes of the days, heard by one microphone in a simulated home."""
    home = Days(*furnish(read_sounds(sounds, ["4"]), 0, 1, "test"))
    spans = [(ACTIVITIES[max(code, 0)], stop - start) for code, start, stop in runs(days.ravel())]
    (messages,) = replay(home.play(spans), 1, [["--model", HELD_OUT]])
    heard = np.full(days.size, UNHEARD, "i1")
    for kind, payload in messages:
        if kind == "state" and payload["activity"]:
            since_s = round(datetime.fromisoformat(payload["since"]).timestamp())
            heard[since_s:] = ACTIVITIES.index(payload["activity"])
    return np.where(days == UNHEARD, UNHEARD, heard.reshape(days.shape))


def alarms(before, day):
    """Return the hour at which each kind of finding first came during a day."""
    start_s, found, shown = FIRST_HOUR * HOUR_S, {}, None
    episodes = [
        Episode(ACTIVITIES[code], start_s + start, start_s + stop)
        for code, start, stop in runs(np.append(before, day))
        if code != UNHEARD
    ]
    for hour in np.arange(FIRST_HOUR, FIRST_HOUR + 24.5, 0.5):
        now_s = before.size + hour * HOUR_S
        so_far = [each for each in episodes if each.start_s < now_s]
        so_far[-1] = so_far[-1]._replace(end_s=min(so_far[-1].end_s, now_s))
        kinds = {each.kind for each in unusual(so_far, now_s, OCCUPIED)}
        for kind in kinds - (kinds if shown is None else shown):  # not the day before's
            found.setdefault(kind, hour)
        shown = kinds
    return found


def plant(true, heard, number, name, rng):
    """Change some hours of a day, to what was heard during another activity on these days."""
    kind, first, last, instead = PLANTED[name]
    changed, day = np.zeros(DAY_S, bool), heard[number].copy()
    changed[(first - FIRST_HOUR) * HOUR_S : (last - FIRST_HOUR) * HOUR_S] = True
    if kind == "no_meal":
        changed &= np.isin(true[number], [ACTIVITIES.index(each) for each in MEALS])
    other = heard[true == ACTIVITIES.index(instead)]
    day[changed] = np.resize(np.roll(other, rng.integers(len(other))), changed.sum())
    return day


def clock(hour):
    return f"{int(hour % 24):02}:{int(hour % 1 * 60):02}"


def judge(true, heard):
    for days in (range(len(true)), [day for day in range(len(true)) if day != AWAKE_DAY]):
        print(f" with days {', '.join(str(day + 1) for day in days)}:")
        judge_days(true, heard, days)


def judge_days(true, heard, days):
    rng, hours, false, by_mute = np.random.default_rng(0), defaultdict(list), [], 0
    for number in days:
        day, others = heard[number], heard[[other for other in days if other != number]]
        for _ in range(ORDERS):
            before = others[rng.permutation(np.resize(rng.permutation(len(others)), LEAST_DAYS))]
            found = alarms(before, day)
            false += [(number + 1, kind, clock(hour)) for kind, hour in found.items()]
            muted, (start, stop) = day.copy(), np.sort(rng.integers(DAY_S, size=2))
            muted[start:stop] = UNHEARD
            by_mute += len(alarms(before, muted).keys() - found.keys())
            for name, (kind, *_) in PLANTED.items():
                hours[name].append(alarms(before, plant(true, heard, number, name, rng)).get(kind))
    trials = ORDERS * len(days)
    print(f"  alarms on {trials} days as they were: {len(false)}")
    for number, kind, at in sorted(set(false)):
        print(f"    day {number}: {kind} at {at}, in {false.count((number, kind, at))} of {ORDERS}")
    print(f"  further alarms with a random span muted: {by_mute}")
    for name, each in hours.items():
        when = [hour for hour in each if hour is not None]
        median = f", at {clock(np.median(when))} in the median" if when else ""
        print(f"  {name}: found on {len(when)} of {trials}{median}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path, help="living_labels.csv of SINS")
    parser.add_argument("--sounds", type=Path, help="the folder with manifest.csv")
    args = parser.parse_args()
    os.environ["TZ"] = "UTC"
    time.tzset()
    days = true_days(args.labels)
    print("The data set's labels:")
    judge(days, days)
    if args.sounds:
        heard = published_days(days, args.sounds)
        print(f"What `run` published, which is right {(heard == days).mean():.1%} of the time:")
        judge(days, heard)


if __name__ == "__main__":
    main()
