"""Discovery on the simulated homes, through the commands; then its cost over 30 days of journal."""

import argparse
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ablations import outputs_of
from commands import HELD_OUT, column, cost, edge, truth
from domact_edge.core.activities import ACTIVITIES
from domact_edge.pipeline.learner import Learner
from domact_edge.storage.home import Home
from domact_edge.storage.journal import Entry
from domact_training import metrics
from sins_days import read_days, windows_of

LOPSIDED_WINDOWS = 600
DAYS = 30


def clusters_of(files, scored, model, *options):
    with TemporaryDirectory() as state:
        found = edge("discover", *files, *options, "--state-dir", state, "--model", model)
        windows = edge("classify", *scored, "--state-dir", state, "--model", model)
    return len(found), truth(windows), column(windows, "cluster")


def own_share(activity, labels, ids):
    """The share of its windows in clusters where it is the majority."""
    sizes, own = Counter(ids), Counter(i for i, a in zip(ids, labels, strict=True) if a == activity)
    return 100 * sum(count for id_, count in own.items() if count > sizes[id_] / 2) / own.total()


def fill_journal(folder, model, home, day):
    """Benchmark windows in the order of real days, with a little noise so that none repeats."""
    rng, learner = np.random.default_rng(0), Learner(Home(folder, writable=True), model)
    pool = {}
    for activity, outputs in outputs_of(learner.listener(), home / "test"):
        pool.setdefault(activity, []).append(outputs)
    start_s = (int(time.time()) // 86_400 - DAYS) * 86_400
    with learner.home.db.transaction():
        for number in range(DAYS * 8_640):
            some = pool[day[number % len(day)]]
            outputs = some[rng.integers(len(some))]
            noise = rng.normal(0, 0.01, len(outputs.embedding))
            noisy = replace(outputs, embedding=outputs.embedding + noise)
            when, heard = (10 * number, start_s + 10 * number), ACTIVITIES[outputs.scores.argmax()]
            learner.home.journal.add(Entry(*when, 10, heard, None, learner.bundle.id, noisy))
    learner.home.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, help="what render_homes.py wrote")
    parser.add_argument("labels", type=Path, help="living_labels.csv of SINS")
    parser.add_argument("--model", type=Path, default=HELD_OUT)
    args = parser.parse_args()
    day = [activity for activity in windows_of(read_days(args.labels)[1]) if activity]
    homes, scores = sorted(args.homes.glob("home-*")), []
    for home in homes:
        both = [home / "teach", home / "test"]
        _, labels, ids = clusters_of(both, both, args.model, "--clusters", 9)
        scores.append([metrics.clustering_accuracy(labels, ids), metrics.nmi(labels, ids)])
        files = []
        for activity, count in Counter(day).items():
            own = sorted(home.glob(f"te*/{activity}/*.flac"))
            files += (own * 20)[: round(LOPSIDED_WINDOWS * count / len(day))]
        count, labels, ids = clusters_of(files, both, args.model)
        mix = Counter(file.parent.name for file in files)
        shares = (
            f"{a} ({mix[a]} windows) {own_share(a, labels, ids):.0f}%"
            for a in ("cooking", "vacuum_cleaner")
        )
        print(f"{home.name}, a real day's mix: {count} clusters; in their own:", *shares)
    print("9 clusters: CA {:.1f}, NMI {:.1f}".format(*np.mean(scores, axis=0)))
    with TemporaryDirectory() as state:
        fill_journal(Path(state), args.model, homes[0], day)
        options = "--state-dir", state, "--model", args.model
        report = ["report", "--out", f"{state}/report.html"]
        for command in (["discover"], report, ["forget", "--last", "15d"]):
            print(f"{command[0]} over {DAYS} days:", cost("domact-edge", *command, *options))


if __name__ == "__main__":
    main()
