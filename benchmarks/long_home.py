"""Fills a home with many days of history, for the benchmarks that time commands on one."""

import time
from collections import defaultdict
from itertools import cycle, groupby, islice

import numpy as np

from commands import HELD_OUT, edge
from domact_edge.audio.files import read_windows
from domact_edge.audio.sources import Heard
from domact_edge.core.episodes import ACTIVITY, SOUND, Episode
from domact_edge.pipeline.learner import Learner
from domact_edge.storage.home import Home
from domact_edge.storage.journal import DAY_S, Entry
from reaction import SOUND_OF
from sins_days import read_days, windows_of

HOP_S = 10
EXAMPLE_EVERY_S = 1_600  # 54 a day, as many as the journal may keep
SOUND_EVERY_S, SOUND_S = 60, 40


def episodes(routine, days):
    """Yield the kind, name, start and end of each. An activity's sound starts anew each minute."""
    first_s = 0
    for activity, windows in groupby(islice(cycle(routine), days * DAY_S // HOP_S)):
        last_s = first_s + HOP_S * len(list(windows))
        yield ACTIVITY, activity, first_s, last_s
        for at_s in range(first_s, last_s, SOUND_EVERY_S) if activity in SOUND_OF else ():
            yield SOUND, SOUND_OF[activity], at_s, min(at_s + SOUND_S, last_s)
        first_s = last_s


def fill_home(folder, recordings, labels, days):
    """Teach a home, and give it a journal that ends now.

    Each window is one of a simulated home's, as the models heard it, in the order of real days.
    """
    options = "--state-dir", folder, "--model", HELD_OUT
    for verb in ("teach", "discover"):
        edge(verb, recordings / "teach", *options)
    learner = Learner(home := Home(folder, writable=True), HELD_OUT, sound_model="off")
    listener, readings = learner.listener(), defaultdict(list)
    for file in sorted(recordings.glob("test/*/*.flac")):
        readings[file.parent.name].append(listener.read(Heard(next(read_windows(file)).samples)))
    routine = [each for half in read_days(labels) for each in windows_of(half) if each]
    rng, start_s = np.random.default_rng(0), int(time.time()) - days * DAY_S
    for day in range(days):
        with home.db.transaction():
            for age_s in range(day * DAY_S + HOP_S, (day + 1) * DAY_S + HOP_S, HOP_S):
                some = readings[routine[(age_s // HOP_S - 1) % len(routine)]]
                reading, when = some[rng.integers(len(some))], (age_s, start_s + age_s)
                heard = reading.activity, None, learner.bundle.id, reading.outputs
                home.journal.add(Entry(*when, HOP_S, *heard))
                if age_s % EXAMPLE_EVERY_S == 0:
                    features = reading.features.compact().pack(0)
                    home.examples.add_heard(features, reading.activity, *when)
    with home.db.transaction():
        for kind, name, first_s, last_s in episodes(routine, days):
            home.episodes.save(kind, Episode(name, start_s + first_s, start_s + last_s), last_s)
    home.state.age_s = days * DAY_S
    home.close()
