"""Out-of-the-box accuracy on the simulated homes, through `domact-edge classify`."""

import argparse
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
import soxr
from sklearn.cluster import KMeans
from sklearn.metrics import classification_report, confusion_matrix
from sklearn.preprocessing import scale

from commands import HELD_OUT, column, edge, truth
from domact_edge.audio.files import read_windows
from domact_edge.features.config import MfccConfig
from domact_edge.features.mfcc import Mfcc
from domact_training import metrics

# name: (samples by channels) -> (samples, rate, format)
CHANGES = {
    "-20 dB, float": lambda x: (x / 10, 16_000, "FLOAT"),
    "-20 dB, rounded to 16 bits": lambda x: (x / 10, 16_000, "PCM_16"),
    "channels in another order": lambda x: (x[:, [2, 0, 3, 1]], 16_000, "PCM_16"),
    "48 kHz": lambda x: (soxr.resample(x, 16_000, 48_000), 48_000, "PCM_24"),
    "one microphone": lambda x: (x[:, 0], 16_000, "PCM_16"),
}


def report_activities(windows):
    labels, answers = truth(windows), column(windows, "activity")
    print(classification_report(labels, answers, digits=3, zero_division=0))
    print(confusion_matrix(labels, answers))
    right = [label == answer for label, answer in zip(labels, answers, strict=True)]
    error = metrics.calibration_error(column(windows, "confidence"), right)
    print(f"macro F1 {metrics.macro_f1(labels, answers):.1f}, calibration error {error:.3f}")


def report_sounds(windows):
    for sound in ("talk", "tv", "water", "machine"):
        on = Counter(
            label
            for label, window in zip(truth(windows), windows, strict=True)
            if sound in window["sounds"]
        )
        totals = Counter(truth(windows))
        print(f"{sound} is on in", *(f"{a} {n / totals[a]:.0%}," for a, n in on.most_common()))


def report_overlap(homes, model):
    """Score the part alone, after two minutes of the TV by itself, and in a taught home."""
    ways = defaultdict(list)
    for home in homes:
        overlap, tv = home / "overlap", home / "teach/watching_tv"
        ways["untaught"] += edge("classify", overlap, "--model", model)
        both = edge("classify", tv, overlap, "--model", model)
        ways["after some TV"] += [each for each in both if overlap in Path(each["file"]).parents]
        with TemporaryDirectory() as folder:
            taught = "--state-dir", folder, "--model", model
            edge("teach", home / "teach", *taught)
            ways["taught"] += edge("classify", overlap, *taught)
    for way, windows in ways.items():
        wins = np.mean(np.array(truth(windows)) == column(windows, "activity"))
        named = np.isin(column(windows, "activity"), truth(windows)).mean()
        tv = np.mean(["tv" in each["sounds"] for each in windows])
        print(
            f"with the TV on, {way}: the right hands-on activity wins {wins:.1%}, "
            f"one of the three {named:.1%}; tv is on in {tv:.1%}"
        )


def report_clusters(by_home):
    mfcc = Mfcc(MfccConfig())
    scores = {"CCAN": [], "k-means on MFCCs": [], "k-means on standardised MFCCs": []}
    for windows in by_home:
        frames = (mfcc(next(read_windows(Path(each["file"]))).samples.mean(0)) for each in windows)
        summary = np.array([np.concatenate([each.mean(1), each.std(1)]) for each in frames], float)
        k_means = KMeans(9, n_init=10, random_state=0).fit_predict
        found = column(windows, "model_cluster"), k_means(summary), k_means(scale(summary))
        labels = truth(windows)
        for rows, ids in zip(scores.values(), found, strict=True):
            rows.append([metrics.clustering_accuracy(labels, ids), metrics.nmi(labels, ids)])
    for name, rows in scores.items():
        print("{}: CA {:.1f}, NMI {:.1f} a home".format(name, *np.mean(rows, axis=0)))
    sizes = Counter(window["model_cluster"] for windows in by_home for window in windows)
    print(f"{len(sizes)} clusters used; the largest has {max(sizes.values()) / sizes.total():.0%}")


def answers_after(change, windows, model):
    with TemporaryDirectory() as folder:
        for number, window in enumerate(windows):
            samples = soundfile.read(window["file"], dtype="float32")[0]
            soundfile.write(f"{folder}/{number:05d}.wav", *change(samples))
        return column(edge("classify", folder, "--model", model), "activity")


def report_changes(by_home, model):
    windows = [window for some in by_home for window in some]
    for name, change in CHANGES.items():
        answers = [each for some in by_home for each in answers_after(change, some, model)]
        same = np.mean(np.array(answers) == column(windows, "activity"))
        print(f"{name}: same for {same:.1%}, F1 {metrics.macro_f1(truth(windows), answers):.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, help="what render_homes.py wrote")
    parser.add_argument("--model", type=Path, default=HELD_OUT)
    parser.add_argument("--changes", action="store_true", help="also change gain, rate, channels")
    args = parser.parse_args()
    homes = sorted(args.homes.glob("home-*"))

    def classify(part):
        return [edge("classify", home / part, "--model", args.model) for home in homes]

    test = classify("test")
    pooled = [window for windows in test for window in windows]
    report_activities(pooled)
    report_sounds(pooled)
    report_clusters([a + b for a, b in zip(classify("teach"), test, strict=True)])
    if (homes[0] / "overlap").exists():
        report_overlap(homes, args.model)
    if args.changes:
        report_changes(test, args.model)


if __name__ == "__main__":
    main()
