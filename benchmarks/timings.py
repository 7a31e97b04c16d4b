"""Time and memory of the other commands, each on an input and on one ten times as large."""

import argparse
import os
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import soundfile
import soxr

from commands import cost, linked


def recording(path, files, windows, rate_hz=16_000, copies=1):
    """So many windows in one file, with `copies` times four channels."""
    sounds = [soundfile.read(file, dtype="int16")[0] for file in files[::20]]
    sounds = [soxr.resample(each, 16_000, rate_hz).repeat(copies, axis=1) for each in sounds]
    with soundfile.SoundFile(path, "w", rate_hz, 4 * copies, "PCM_16", format="RF64") as file:
        for sound in islice(cycle(sounds), windows):
            file.write(sound)
    return path


def edge_jobs(files, scratch, clips):
    def classify(windows, *options, **layout):
        path = recording(scratch / "long.wav", files, windows, **layout)
        return "classify", path, *options

    yield "classify, one clip", ("classify", files[0])
    for count in (1_000, 10_000):
        yield f"classify, {count:,} clips", ("classify", clips(count))
    for hours in (2.4, 24):
        yield f"classify, {hours} hours", classify(round(360 * hours))
    for minutes in (6, 60):
        yield (
            f"classify, {minutes} min at 48 kHz, 8 channels",
            classify(6 * minutes, rate_hz=48_000, copies=2),
        )
        yield f"classify, {minutes} min with --hop 2", classify(6 * minutes, "--hop", 2)
    for verb in ("teach", "discover"):
        for count in (108, 1_080):
            yield f"{verb}, {count:,} clips", (verb, clips(count))


def training_jobs(sounds, scratch, clips):
    train = "domact-train"
    for count in (108, 1_080):
        out = "--out", scratch / f"scenes-{count}"
        yield f"simulate, {count:,} scenes", (train, "simulate", sounds, *out, "--scenes", count)
    for kind in ("classifier", "clusters"):
        for count in (300, 3_000):
            fit = train, kind, clips(count), "--out", scratch / kind, "--epochs", 1
            yield f"{kind}, {count:,} clips, features and an epoch", fit
            yield f"{kind}, {count:,} clips, an epoch", fit
    for count in (300, 3_000):
        arguments = "--data", clips(count), "--out", scratch / "bundle"
        yield f"domact-quantize, {count:,} clips", ("domact-quantize", *arguments)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, help="what render_homes.py wrote")
    parser.add_argument("sounds", type=Path, help="the folder with manifest.csv")
    parser.add_argument("--only", default="", help="the jobs whose names start so")
    args = parser.parse_args()
    files = sorted(args.homes.glob("home-*/te*/*/*.flac"), key=lambda file: file.name)
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        os.environ["XDG_CACHE_HOME"] = folder

        def clips(count):
            target = scratch / f"clips-{count}"
            pairs = ((file, file.parent.name) for file in islice(cycle(files), count))
            return target if target.exists() else linked(target, pairs)

        for name, arguments in edge_jobs(files, scratch, clips):
            if name.startswith(args.only):
                print(f"{name:<50}{cost('domact-edge', *arguments)}", flush=True)
        for name, command in training_jobs(args.sounds, scratch, clips):
            if name.startswith(args.only):
                print(f"{name:<50}{cost(*command)}", flush=True)


if __name__ == "__main__":
    main()
