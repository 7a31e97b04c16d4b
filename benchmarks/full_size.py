"""Each full-size preset learns 64 clips by heart, and then runs as INT8 in `domact-edge`.

These scores are on the training clips. They show that a network learns, and nothing of accuracy.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import torch

from commands import BIN, column, edge, linked, output_of, truth
from domact_training.checkpoints import load_checkpoint
from domact_training.data.datasets import read_clips
from domact_training.papers.published import BASELINE, CLASSIFIERS, CLUSTERINGS, HGTR

CLIPS = 64
# The presets' own batches would make one step an epoch.
LIKE = 'like = "{}"\n[fit]\nbatch = 16\n'
EPOCHS = {"classifier": 25, "clusters": 300}
SLOW_LEARNERS = {BASELINE: 1_000, "paper-2d": 45, "lstm": 1_200, "stacked-capsules": 1_200}
BY_HEART = {"classifier": "balance = false\nlearning_rate = 1e-3\n", "clusters": ""}


def train(kind, preset, clips, out):
    epochs = SLOW_LEARNERS.get(preset, EPOCHS[kind])
    folder = out / kind / preset
    if not (folder / "config.json").exists():
        (file := out / f"{preset}.toml").write_text(LIKE.format(preset) + BY_HEART[kind])
        options = "--preset", file, "--epochs", epochs, "--out", folder
        output_of(BIN / "domact-train", kind, clips, *options)
    return folder


def unexplained(folder, clips):
    """The share of the standardised input's variance that the reconstruction misses."""
    checkpoint, model = load_checkpoint(folder)
    feed = checkpoint.feed(read_clips(clips), 1)
    with torch.no_grad():
        images = model.standardise(torch.from_numpy(feed(range(len(feed)))))
        return float(
            (model.reconstruct(model.encode(images)) - images).square().mean() / images.var()
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path, help="what `domact-train simulate --dcase` wrote")
    parser.add_argument("out", type=Path, help="run again, it goes on in this folder")
    args = parser.parse_args()
    if not (clips := args.out / "clips").exists():
        linked(clips, [(Path(c.file), c.activity) for c in read_clips(args.scenes)[:CLIPS]])
    for preset in (row.preset for row in CLUSTERINGS if row.preset != HGTR):
        folder = train("clusters", preset, clips, args.out)
        print(f"{preset}: rebuilds all but {unexplained(folder, clips):.1%}", flush=True)
    for preset in (row.preset for row in CLASSIFIERS if not row.one_microphone):
        folder = train("classifier", preset, clips, args.out)
        scores = json.loads(output_of(BIN / "domact-train", "evaluate", folder, clips, "--json"))
        print(f"{preset}: {np.trace(scores['confusion'])} of {CLIPS} right", flush=True)
        if preset == BASELINE:  # a board does not compute its features
            continue
        if not ((bundle := args.out / "bundles" / preset) / "manifest.json").exists():
            models = "--classifier", folder, "--clusters", args.out / "clusters/paper"
            print(output_of(BIN / "domact-quantize", *models, "--data", clips, "--out", bundle))
        for runtime, timed in edge("bench", "--model", bundle)[0]["runtimes"].items():
            windows = edge("classify", clips, "--model", bundle, "--runtime", runtime)
            right = np.sum(np.array(truth(windows)) == column(windows, "activity"))
            ms = timed["stages"]["window"]["cpu_ms"]
            print(f"  {runtime}: {right} right; {ms:.0f} ms a window, {timed['peak_memory_mb']} MB")


if __name__ == "__main__":
    main()
