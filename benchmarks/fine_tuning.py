"""What `domact-train classifier --from` gains on a home's own recordings, and what it forgets."""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from commands import BIN, HELD_OUT_WEIGHTS, linked, output_of
from real_parts import piano

TRAIN, START = BIN / "domact-train", HELD_OUT_WEIGHTS / "classifier"


def tuned(data, out):
    output_of(TRAIN, "classifier", data, "--from", START, "--out", out)
    return out


def f1(model, data):
    return json.loads(output_of(TRAIN, "evaluate", model, data, "--json"))["macro_f1"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, help="what render_homes.py wrote")
    homes = sorted(parser.parse_args().homes.glob("home-*"))
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        soundfile.write(recording := scratch / "piano.wav", piano(12), 16_000)
        pianist = tuned(linked(scratch / "clips", [(recording, "piano")]), scratch / "pianist")
        rows = [
            [
                f1(model, home / "test")
                for model in (START, tuned(home / "teach", scratch / "own"), pianist)
            ]
            for home in homes
        ]
    text = "macro F1: {:.1f} before; {:.1f} after the home's own clips; {:.1f} after a piano alone"
    print(text.format(*np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
