"""What correcting three past spans gains in a real home, beside teaching them from files.

The home is the one that `sites.py` teaches. The daemon hears 12 windows of each activity, one
activity after the other. The three that it gets wrong most are then corrected by their times,
with no daemon running, and the other windows are scored. With --heard-by, another bundle hears
the day and is taught, and the home then changes to the one that is scored.
"""

import argparse
from datetime import datetime, timedelta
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


def recalls(clips, *options):
    """Return each activity's recall in per cent. A clip is one window."""
    windows = edge("classify", *(clip.file for clip in clips), *options)
    answers = {window["file"]: window["activity"] for window in reversed(windows)}
    return {
        activity: 100
        * np.mean([answers[c.file] == activity for c in clips if c.activity == activity])
        for activity in dict.fromkeys(clip.activity for clip in clips)
    }


def write_day(clips, file):
    """Join the clips in one recording, and return the times between which each activity is."""
    windows = [np.resize(soundfile.read(clip.file)[0], WINDOW_SAMPLES) for clip in clips]
    soundfile.write(file, np.concatenate(windows), SAMPLE_RATE_HZ, "FLOAT")
    spans = {}
    for number, clip in enumerate(clips):
        start, end = (START + timedelta(seconds=WINDOW_S * n) for n in (number, number + 1))
        spans[clip.activity] = spans.get(clip.activity, [start])[0], end
    return spans


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", type=Path, help="the folder with manifest.csv")
    parser.add_argument("--model", type=Path, default=HELD_OUT)
    parser.add_argument("--heard-by", metavar="BUNDLE", help="such as starter")
    args = parser.parse_args()
    heard, rest = split_lessons(c for c in read_clips(args.sites) if c.dataset == TAUGHT_SET)
    model, first_model = ("--model", args.model), ("--model", args.heard_by or args.model)
    on_the_day = recalls(heard, *first_model)
    worst = sorted(on_the_day, key=on_the_day.get)[:SPANS]
    with TemporaryDirectory() as scratch:
        taught, corrected = (("--state-dir", Path(scratch, name)) for name in ("a", "b"))
        files = [(Path(clip.file), clip.activity) for clip in heard if clip.activity in worst]
        edge("teach", linked(Path(scratch, "lessons"), files), *taught, *model)
        spans = write_day(heard, day := Path(scratch, "day.wav"))
        edge("run", "--input", day, "--start", START, *corrected, *first_model)
        for activity in worst:
            span = "--since", spans[activity][0], "--until", spans[activity][1]
            print(
                edge("teach", "--activity", activity, *span, *corrected, *first_model)[0]["message"]
            )
        means = []
        for name, home in (("untaught", ()), ("from files", taught), ("corrected", corrected)):
            found = recalls(rest, *home, *model)
            means.append(np.mean(list(found.values())))
            each = ", ".join(f"{activity} {recall:.0f}" for activity, recall in found.items())
            print(f"{name}: mean recall {means[-1]:.1f} over {len(rest)} windows ({each})")
    from_files, from_spans = np.subtract(means[1:], means[0])
    print(f"correcting gains {from_spans:.1f} points, and files {from_files:.1f}")


if __name__ == "__main__":
    main()
