"""What correcting three past spans gains in a real home, beside teaching them from files.

The home is the one that `sites.py` teaches. The daemon hears half of each activity's windows, one
activity after the other. Three activities are then corrected by their times, with no daemon
running, and the other half is scored. That is done for every choice of three, and for both halves.
With --heard-by, another bundle hears the day and is taught, and the home then changes to the one
that is scored.
"""

import argparse
import shutil
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from commands import HELD_OUT, edge, linked
from domact_edge.audio.format import SAMPLE_RATE_HZ, WINDOW_S, WINDOW_SAMPLES
from domact_training.data.datasets import read_clips
from sites import TAUGHT_SET, split_lessons

SPANS = 3
START = datetime(2026, 5, 4, 18)


def mean_recall(clips, *options):
    """Return the mean of the activities' recalls, in per cent. A clip is one window."""
    windows = edge("classify", *(clip.file for clip in clips), *options)
    answers = {window["file"]: window["activity"] for window in reversed(windows)}
    hits = defaultdict(list)
    for clip in clips:
        hits[clip.activity].append(answers[clip.file] == clip.activity)
    return 100 * np.mean([np.mean(each) for each in hits.values()])


def write_day(clips, file):
    """Join the clips in one recording, and return the times between which each activity is."""
    windows = [np.resize(soundfile.read(clip.file)[0], WINDOW_SAMPLES) for clip in clips]
    soundfile.write(file, np.concatenate(windows), SAMPLE_RATE_HZ, "FLOAT")
    spans = {}
    for number, clip in enumerate(clips):
        start, end = (START + timedelta(seconds=WINDOW_S * n) for n in (number, number + 1))
        spans[clip.activity] = spans.get(clip.activity, [start])[0], end
    return spans


def trials(heard, rest, model, first_model, scratch):
    """Yield each choice of activities, with the recall untaught, from files and corrected."""
    spans = write_day(heard, day := scratch / "day.wav")
    edge("run", "--input", day, "--start", START, "--state-dir", scratch / "heard", *first_model)
    untaught = mean_recall(rest, *model)
    for number, chosen in enumerate(combinations(spans, SPANS)):
        files = [(Path(clip.file), clip.activity) for clip in heard if clip.activity in chosen]
        taught = "--state-dir", scratch / f"taught-{number}"
        edge("teach", linked(scratch / f"lessons-{number}", files), *taught, *model)
        corrected = "--state-dir", shutil.copytree(scratch / "heard", scratch / f"copy-{number}")
        for activity in chosen:
            span = "--since", spans[activity][0], "--until", spans[activity][1]
            edge("teach", "--activity", activity, *span, *corrected, *first_model)
        yield chosen, [untaught, *(mean_recall(rest, *e, *model) for e in (taught, corrected))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", type=Path, help="the folder with manifest.csv")
    parser.add_argument("--model", type=Path, default=HELD_OUT)
    parser.add_argument("--heard-by", metavar="BUNDLE", help="such as starter")
    args = parser.parse_args()
    halves = split_lessons(c for c in read_clips(args.sites) if c.dataset == TAUGHT_SET)
    models, recalls = (("--model", args.model), ("--model", args.heard_by or args.model)), []
    line = "untaught {:.1f}, from files {:.1f}, corrected {:.1f}"
    for heard, rest in (halves, halves[::-1]):
        with TemporaryDirectory() as scratch:
            for chosen, found in trials(heard, rest, *models, Path(scratch)):
                print(f"{', '.join(chosen)}: {line.format(*found)}", flush=True)
                recalls.append(found)
    means = np.mean(recalls, axis=0)
    from_files, from_spans = means[1:] - means[0]
    print(f"mean recall: {line.format(*means)}")
    print(f"correcting gains {from_spans:.1f} points, and files {from_files:.1f}")


if __name__ == "__main__":
    main()
