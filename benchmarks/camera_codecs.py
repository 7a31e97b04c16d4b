"""Accuracy through the codecs that cameras use, from one microphone, untaught and taught."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import soundfile

from commands import HELD_OUT, column, edge, truth
from domact_training.metrics import macro_f1
from real_parts import CODECS, encode


def through(codec, source, target):
    """Write the first channel of each clip under `source` as a camera would send it."""
    for file in source.glob("*/*.flac"):
        (folder := target / file.parent.name).mkdir(parents=True, exist_ok=True)
        sound = soundfile.read(file, dtype="float32")[0][:, :1]
        if codec is None:
            soundfile.write(folder / f"{file.stem}.wav", sound, 16_000)
            continue
        suffix, kind = (".wav", "wav") if codec == "g711" else (".mka", "matroska")
        with av.open(str(folder / f"{file.stem}{suffix}"), "w", kind) as container:
            encode(container, sound, codec)
    return target


def scores(home, codec, model):
    with TemporaryDirectory() as scratch:
        teach, test = (
            through(codec, home / part, Path(scratch, part)) for part in ("teach", "test")
        )
        options = "--state-dir", Path(scratch, "home"), "--model", model
        untaught = edge("classify", test, *options)
        edge("teach", teach, *options)
        both = untaught, edge("classify", test, *options)
    return [macro_f1(truth(windows), column(windows, "activity")) for windows in both]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, help="what render_homes.py wrote")
    parser.add_argument("--model", type=Path, default=HELD_OUT)
    args = parser.parse_args()
    print(f"{'macro F1, mean over homes':<28}{'untaught':>9}{'taught':>9}")
    for codec in (None, *CODECS):
        rows = [scores(home, codec, args.model) for home in sorted(args.homes.glob("home-*"))]
        print("{:<28}{:9.1f}{:9.1f}".format(codec or "PCM", *np.mean(rows, axis=0)), flush=True)


if __name__ == "__main__":
    main()
