"""How fast features are made, and training's memory on a set as large as DCASE's and on a tenth."""

import argparse
import os
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import soundfile

from commands import cost, linked
from domact_training.data.datasets import read_clips
from domact_training.data.feature_kinds import LogMelKind, MfccKind, ScatteringKind
from domact_training.data.feature_set import FeatureSet
from domact_training.recipes import read_recipe

TIMED_CLIPS = 500


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path, help="what `domact-train simulate --dcase` wrote")
    parser.add_argument("--sizes", type=int, nargs="*", default=[7_000, 73_000])
    args = parser.parse_args()
    clips = read_clips(args.scenes)[:TIMED_CLIPS]
    with TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        kinds = {
            f"scattering, {name}": ScatteringKind(
                read_recipe("classifier", name).features.scattering
            )
            for name in ("starter", "paper-1d", "paper-1d-svd")
        }
        kinds |= {"MFCC": MfccKind(read_recipe("clusters", "paper").features.mfcc)}
        for name, kind in (kinds | {"log mel": LogMelKind()}).items():
            started_s = time.process_time()
            rate = len(FeatureSet(clips, kind, 1)) / (time.process_time() - started_s)
            print(f"{name}: {rate:.0f} four-channel clips a second on one core", flush=True)

        # Cached features are as large from one channel as from four, and much quicker to make.
        pairs = [(Path(folder, f"{n}.wav"), clip.activity) for n, clip in enumerate(clips[:90])]
        for (file, _), clip in zip(pairs, clips, strict=False):
            soundfile.write(file, soundfile.read(clip.file)[0][:, 0], 16_000)
        for size in args.sizes:
            links = linked(Path(folder, f"links-{size}"), islice(cycle(pairs), size))
            for kind in ("classifier", "clusters"):
                options = "--out", Path(folder, kind), "--epochs", 1, "--width", 0.1, "--workers", 1
                measured = cost("domact-train", kind, links, *options)
                print(f"{kind:<11}{size:>7,} clips {measured}", flush=True)


if __name__ == "__main__":
    main()
