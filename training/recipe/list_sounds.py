"""Lists the starter's training sounds in three manifests: fit.csv, validation.csv and test.csv.

It adds dialogue, music and effects from Debian's packages to the sounds of the model card. Their
labels are model-labelled. Validation holds whole sets, and a seventh of the large sets' groups.
"""

import argparse
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
import soxr

from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.core.ndarrays import Floats
from domact_training.data.clips import Clip
from domact_training.data.datasets import read_clips
from domact_training.data.manifest import MANIFEST, write_manifest
from domact_training.simulation.priors import TALK, TV

TEST_FOLD, TEST_SET = "4", "noise-of-life"
VALIDATION_SETS = {
    *("ami", "arabic-speech-commands", "efface-music", "imt-livinglab", "precise", "snu-b36-50"),
    *("speech-commands", "timgrau", "water-activities"),
}
LARGE_SETS = {"esc50", "kitchen20", "librispeech"}
EXCERPT_S = 30

DIALOGUE = "fillets-ng-data-cs", "fillets-ng-data-nl"
MUSIC = {
    "asterisk-moh-opsound-wav": "*.wav",
    "colobot-common-sounds": "music/*.ogg",
    "fretsonfire-songs-sectoid": "song.ogg",
    "lincity-ng-data": "default/*.ogg",
    "wesnoth-1.16-music": "*.ogg",
    "xmoto-data": "Musics/*.ogg",
}
EFFECTS = {"colobot-common-sounds": "sounds/*.wav", "lincity-ng-data": "sounds/*.wav"}
FLOORS = "default_dirt", "default_hard", "default_metal", "default_wood"

Excerpt = tuple[str, str, str, str, Floats]
"""The package, a name, the activity, the sound and its samples."""


def read(file: Path, middle: bool = False) -> Floats:
    """Return up to EXCERPT_S of a file, from its start or its middle, as one channel."""
    info = soundfile.info(file)
    frames = EXCERPT_S * info.samplerate
    start = max(info.frames - frames, 0) // 2 if middle else 0
    channels = soundfile.read(file, frames, start, dtype="float32", always_2d=True)[0]
    return np.asarray(soxr.resample(channels.mean(axis=1), info.samplerate, SAMPLE_RATE_HZ))


def excerpts(packages: Path) -> Iterator[Excerpt]:
    """Yield the sounds that are taken from the unpacked packages."""
    rng = np.random.default_rng(0)
    for package in DIALOGUE:
        for level in sorted({file.parent for file in (packages / package).rglob("*.ogg")}):
            lines = [read(file) for file in sorted(level.glob("*.ogg"))[:10]]
            yield package, level.parent.name, TALK, "dialogue", np.concatenate(lines)
    for table, activity, sound in ((MUSIC, TV, "music"), (EFFECTS, "", "effect")):
        for package, pattern in table.items():
            for file in sorted((packages / package).rglob(pattern)):
                yield package, f"{file.parent.name}-{file.stem}", activity, sound, read(file, True)
    package = "minetest-data"
    for file in sorted((packages / package).rglob("doors_*.ogg")):
        yield package, file.stem, "other", "door", read(file)
    for floor in FLOORS:
        steps = [read(file) for file in sorted((packages / package).rglob(f"{floor}_footstep*"))]
        walk = np.zeros(12 * SAMPLE_RATE_HZ, np.float32)
        for at_s in np.cumsum(rng.normal(0.58, 0.04, 17)):
            step = steps[rng.integers(len(steps))][:SAMPLE_RATE_HZ] * rng.uniform(0.5, 1)
            walk[int(at_s * SAMPLE_RATE_HZ) :][: len(step)] += step
        yield package, floor, "other", "footsteps", walk[: 10 * SAMPLE_RATE_HZ]


def write_excerpts(packages: Path, out: Path) -> Iterator[Clip]:
    """Write the excerpts, and deal them out to folds 1 to 3. None is ever scored."""
    for number, (package, name, activity, sound, samples) in enumerate(excerpts(packages)):
        if len(samples) >= SAMPLE_RATE_HZ // 3 and samples.any():
            (file := out / package / f"{number}.flac").parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(file, samples / (2 * np.abs(samples).max()), SAMPLE_RATE_HZ)
            group = f"{package}:{name}:{number}"
            yield Clip(str(file), activity, sound, group, str(1 + number % 3), package)


def part_of(clip: Clip) -> str:
    """Return which of the three manifests lists a clip."""
    if clip.fold == TEST_FOLD or clip.dataset == TEST_SET:
        return "test"
    sampled = clip.dataset in LARGE_SETS and zlib.crc32(clip.group.encode()) % 7 == 0
    return "validation" if sampled or clip.dataset in VALIDATION_SETS else "fit"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sounds", type=Path, help="the folder with manifest.csv")
    parser.add_argument("packages", type=Path, help="a folder with each package unpacked in it")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    clips = [*read_clips(args.sounds), *write_excerpts(args.packages, args.out)]
    # A scene draws on one fold, so a small part goes into one.
    for part, fold in (("fit", None), ("validation", "3"), ("test", TEST_FOLD)):
        listed = [replace(c, fold=fold or c.fold) for c in clips if part_of(c) == part]
        write_manifest(args.out, listed)
        (args.out / MANIFEST).replace(args.out / f"{part}.csv")


if __name__ == "__main__":
    main()
