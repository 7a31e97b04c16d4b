"""A stand-in for a stranger's home: real recordings as they are, with no simulated room.

It scores all of fold 4, whose recordists training never hears, and all of one set that training
leaves out. A recording counts once, if it lasts a second.
Recall is averaged over the sounds of an activity, each set's apart, and then over the activities.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import soundfile
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from commands import HELD_OUT, edge
from domact_edge.audio.files import read_windows
from domact_edge.core.activities import ABSENCE, ACTIVITIES
from domact_training.data.datasets import read_clips
from yamnet import Yamnet

TEST_FOLD, UNSEEN_SET = "4", "noise-of-life"
NOT_ACTIVITIES = ("cat", "dog", "clock_alarm", "siren")
CONFIDENT = 0.7


def windows_of(clip):
    return [window.samples[0] for window in read_windows(Path(clip.file))]


def domact_windows(clips, model):
    by_file = defaultdict(list)
    for window in edge("classify", *(clip.file for clip in clips), "--model", model):
        by_file[window["file"]].append(window)
    return [by_file[clip.file] for clip in clips]


def yamnet_with_head(yamnet, training, clips):
    """A logistic head, fitted on the very recordings that domact's scenes are made from."""
    rows = [(yamnet.embedding(x), clip.activity) for clip in training for x in windows_of(clip)]
    logistic = LogisticRegression(C=0.01, class_weight="balanced", max_iter=500)
    head = make_pipeline(StandardScaler(), logistic).fit(*map(np.array, zip(*rows, strict=True)))
    return [list(head.predict([yamnet.embedding(x) for x in windows_of(clip)])) for clip in clips]


def report(name, clips, answers, confusions):
    votes = defaultdict(Counter)
    for clip, heard in zip(clips, answers, strict=True):
        for answer in heard:
            votes[clip.activity, clip.sound, clip.dataset][str(answer)] += 1 / len(heard)
    recall = {kind: count[kind[0]] / count.total() for kind, count in votes.items()}
    by_activity = [
        100 * np.mean([value for kind, value in recall.items() if kind[0] == activity])
        for activity in ACTIVITIES
    ]
    unseen = 100 * np.mean([value for kind, value in recall.items() if kind[2] == UNSEEN_SET])
    print(f"{name}: mean recall {np.mean(by_activity):.1f}; on {UNSEEN_SET} alone {unseen:.1f}")
    print("  ", *(f"{a} {r:.0f}," for a, r in zip(ACTIVITIES, by_activity, strict=True)))
    for kind, count in sorted(votes.items()) if confusions else ():
        print(
            "    ", *kind, "->", *(f"{a} {n / count.total():.0%}" for a, n in count.most_common(3))
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sounds", type=Path, help="the folder with manifest.csv")
    parser.add_argument("--yamnet", type=Path, help="a folder with yamnet.tflite")
    parser.add_argument("--model", type=Path, default=HELD_OUT)
    parser.add_argument("--confusions", action="store_true")
    args = parser.parse_args()
    everything = read_clips(args.sounds)
    labelled = [c for c in everything if c.activity and soundfile.info(c.file).duration >= 1]
    clips = [clip for clip in labelled if clip.fold == TEST_FOLD or clip.dataset == UNSEEN_SET]
    answers = [[each["activity"] for each in some] for some in domact_windows(clips, args.model)]
    print(len(clips), "recordings")
    report("domact", clips, answers, args.confusions)
    others = [c for c in everything if c.fold == TEST_FOLD and c.sound in NOT_ACTIVITIES]
    fooled = [
        window["activity"] not in (ABSENCE, None) and window["confidence"] >= CONFIDENT
        for windows in domact_windows(others, args.model)
        for window in windows
    ]
    print(f"   pets and alarms taken for an activity with confidence: {sum(fooled)}/{len(fooled)}")
    if args.yamnet:
        yamnet = Yamnet(args.yamnet)
        mapped = [[yamnet.mapped_activity(x) for x in windows_of(clip)] for clip in clips]
        report("YAMNet, labels mapped", clips, mapped, args.confusions)
        yamnet = Yamnet(args.yamnet, embeddings=True)
        training = sorted(set(labelled) - set(clips), key=lambda clip: clip.file)
        report(
            "YAMNet, trained head",
            clips,
            yamnet_with_head(yamnet, training, clips),
            args.confusions,
        )


if __name__ == "__main__":
    main()
