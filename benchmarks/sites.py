"""Mean recall on real recordings from places that no model here has trained on.

It scores the first six windows of each file that has an activity. Recall is taken for each set's
sound that has two windows or more, and averaged within an activity and then over the activities.
One home among the sets is also taught from 12 windows an activity, and scored on the rest.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from commands import HELD_OUT, edge, linked
from domact_training.data.datasets import read_clips

WINDOWS_A_FILE, LEAST_WINDOWS = 6, 2
TAUGHT_SET, TAUGHT_WINDOWS = "ucsd-pi", 12


def count_answers(clips, *options):
    """Return how often each activity was the answer, by (activity, set, sound)."""
    by_file = defaultdict(list)
    for window in edge("classify", *(clip.file for clip in clips), *options):
        by_file[window["file"]].append(str(window["activity"]))
    answers = defaultdict(Counter)
    for clip in clips:
        answers[clip.activity, clip.dataset, clip.sound].update(by_file[clip.file][:WINDOWS_A_FILE])
    return {kind: count for kind, count in answers.items() if count.total() >= LEAST_WINDOWS}


def report(name, answers, confusions):
    recalls = defaultdict(list)
    for (activity, *_), count in sorted(answers.items()):
        recalls[activity].append(100 * count[activity] / count.total())
    means = {activity: np.mean(each) for activity, each in recalls.items()}
    windows = sum(count.total() for count in answers.values())
    print(f"{name}: mean recall {np.mean(list(means.values())):.1f} over {windows} windows")
    print("  ", ", ".join(f"{activity} {recall:.0f}" for activity, recall in means.items()))
    for kind, count in sorted(answers.items()) if confusions else ():
        print("    ", *kind, "->", ", ".join(f"{a} {n}" for a, n in count.most_common(3)))


def split_lessons(clips):
    """Return the first files of each activity, which hold one window each, and the others."""
    seen, lessons, rest = Counter(), [], []
    for clip in sorted(clips, key=lambda clip: clip.file):
        seen[clip.activity] += 1
        (lessons if seen[clip.activity] <= TAUGHT_WINDOWS else rest).append(clip)
    return lessons, rest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", type=Path, help="the folder with manifest.csv")
    parser.add_argument("--model", type=Path, default=HELD_OUT)
    parser.add_argument("--confusions", action="store_true")
    args = parser.parse_args()
    clips = [clip for clip in read_clips(args.sites) if clip.activity]
    model = "--model", args.model
    report("untaught", count_answers(clips, *model), args.confusions)
    lessons, rest = split_lessons(clip for clip in clips if clip.dataset == TAUGHT_SET)
    with TemporaryDirectory() as scratch:
        folder = linked(Path(scratch, "lessons"), [(Path(c.file), c.activity) for c in lessons])
        home = "--state-dir", Path(scratch, "home")
        edge("teach", folder, *home, *model)
        report(f"{TAUGHT_SET}, taught", count_answers(rest, *home, *model), args.confusions)


if __name__ == "__main__":
    main()
