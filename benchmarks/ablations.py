"""What each part adds to teaching and discovery.

The commands cannot switch parts off, so this calls what they call.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from commands import HELD_OUT
from domact_edge.adaptation import kmeans
from domact_edge.adaptation.discovery import Sample, discover
from domact_edge.adaptation.fitted import Adaptation
from domact_edge.adaptation.places import Arrangement
from domact_edge.audio.files import read_windows
from domact_edge.audio.sources import Heard
from domact_edge.core.activities import ACTIVITIES
from domact_edge.pipeline.learner import Learner
from domact_edge.storage.home import Home
from domact_training import metrics

LABELS = list(ACTIVITIES)


def outputs_of(listener, part):
    """(activity, outputs) for each window."""
    return [
        (file.parent.name, listener.read(Heard(next(read_windows(file)).samples)).outputs)
        for file in sorted(part.glob("*/*.flac"))
    ]


def without(pairs, *parts):
    def blank(outputs):
        return replace(outputs, **{part: 0 * getattr(outputs, part) for part in parts})

    return [(activity, blank(outputs)) for activity, outputs in pairs]


def taught_f1(lessons, test, only=LABELS, carry=True):
    by_activity = {name: [outputs for each, outputs in lessons if each == name] for name in only}
    taught, answers = Adaptation(dict.fromkeys(LABELS, True), by_activity, []), []
    for number, (_, outputs) in enumerate(test):
        if number == 0 or not carry:
            arrangement = Arrangement()
        scores = taught.correct(outputs)
        if taught.places.known and outputs.signature.any():
            scores = arrangement.weigh(
                scores, taught.places.evidence(outputs.signature, len(scores))
            )
        answers.append(LABELS[scores.argmax()])
    return metrics.macro_f1([activity for activity, _ in test], answers)


def clustered(pairs):
    samples = [Sample(outputs, LABELS[outputs.scores.argmax()], None) for _, outputs in pairs]
    centres = np.array([each.centre for each in discover(samples, 9)], np.float32)
    ids = [kmeans.nearest_centre(kmeans.point(outputs), centres)[0] for _, outputs in pairs]
    labels = [activity for activity, _ in pairs]
    return metrics.clustering_accuracy(labels, ids), metrics.nmi(labels, ids)


def measure(lessons, test, swapped):
    def deaf(pairs):
        even = np.full(len(LABELS), 1 / len(LABELS), np.float32)
        return [
            (name, replace(outputs, scores=even))
            for name, outputs in without(pairs, "embedding", "ripple")
        ]

    both = lessons + test
    partly = [[taught_f1(lessons, test, only) for only in combinations(LABELS, n)] for n in (1, 2)]
    return {
        "F1 untaught": taught_f1(lessons, test, only=()),
        "F1 taught, sound alone": taught_f1(without(lessons, "signature"), test),
        "F1 taught, signature alone": taught_f1(deaf(lessons), deaf(test)),
        "F1 taught, both": taught_f1(lessons, test),
        "F1 with each one activity taught": partly[0],
        "F1 with each two taught": partly[1],
        "F1 swapped, untaught": taught_f1(lessons, swapped, only=()),
        "F1 swapped, each window on its own": taught_f1(lessons, swapped, carry=False),
        "CA, NMI": clustered(both),
        "CA, NMI without the CCAN": clustered(without(both, "capsules")),
        "CA, NMI without the signature": clustered(without(both, "signature")),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, help="what render_homes.py wrote, with all its parts")
    parser.add_argument("--model", type=Path, default=HELD_OUT)
    args = parser.parse_args()
    listener, rows = Learner(Home(), args.model).listener(), defaultdict(list)
    for home in sorted(args.homes.glob("home-*")):
        parts = (outputs_of(listener, home / part) for part in ("teach", "test", "swapped"))
        for name, value in measure(*parts).items():
            rows[name].append(value)
    for name, values in rows.items():
        means = np.mean(values, axis=0)
        many = means.size > 2
        print(name, f"mean {means.mean():.1f}, worst {means.min():.1f}" if many else means.round(1))


if __name__ == "__main__":
    main()
