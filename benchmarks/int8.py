"""INT8 against float on the simulated homes: both runtimes, and TensorRT's variant on the CPU."""

import argparse
from pathlib import Path

import numpy as np

from commands import HELD_OUT, HELD_OUT_WEIGHTS
from domact_edge.models.bundle import CLASSIFIER, CLUSTERS, Bundle
from domact_edge.models.runtimes.interface import load_model
from domact_edge.models.runtimes.onnx import SYMMETRIC, OnnxModel
from domact_training.checkpoints import load_checkpoint
from domact_training.data.datasets import read_clips
from domact_training.fitting.inference import answers
from domact_training.metrics import macro_f1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, help="what render_homes.py wrote")
    parser.add_argument("--model", type=Path, default=HELD_OUT)
    parser.add_argument("--weights", type=Path, default=HELD_OUT_WEIGHTS)
    args = parser.parse_args()
    bundle = Bundle(args.model)
    clips = [clip for part in sorted(args.homes.glob("home-*/test")) for clip in read_clips(part)]
    for kind in (CLASSIFIER, CLUSTERS):
        checkpoint, model = load_checkpoint(args.weights / kind, kind)
        feed = checkpoint.feed(clips, None)
        variants = {name: load_model(bundle, kind, name) for name in ("onnx", "tflite")}
        variants[SYMMETRIC] = OnnxModel(bundle.read(f"{kind}.{SYMMETRIC}"))
        found = {"float": answers(model, feed)} | {
            name: np.array([run(feed([row])[0])[0].argmax() for row in range(len(feed))])
            for name, run in variants.items()
        }
        for name, each in found.items():
            line = f"{kind:<12}{name:<15}same as float for {np.mean(each == found['float']):6.1%}"
            if kind == CLASSIFIER:
                truth = [clip.activity for clip in feed.data.clips]
                line += f", F1 {macro_f1(truth, [checkpoint.labels[n] for n in each]):.2f}"
            print(line)


if __name__ == "__main__":
    main()
