"""Writes a set of scenes, with its manifest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from domact_edge.activities import ABSENCE
from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.errors import DomactError
from domact_edge.home.names import folder_name
from domact_training.data.clips import SOUND_JOINER, Clip, write_manifest
from domact_training.parallel import map_in_parallel
from domact_training.simulation.library import Library
from domact_training.simulation.rooms import random_room
from domact_training.simulation.scenes import Stage

SCENES_PER_ROOM = 12
ROOMS_PER_JOB = 20


@dataclass(frozen=True)
class _Job:
    fold: str
    library: Library
    numbers: range


def simulate(
    clips: Sequence[Clip],
    out: Path,
    scenes: int,
    microphones: Sequence[int],
    plain: bool,
    seed: int,
    workers: int | None,
) -> list[Clip]:
    """Each scene is made from the clips of one fold, so that folds can still be held out."""
    if out.exists() and any(out.iterdir()):
        raise DomactError(f"{out} is not empty; give a new folder for the scenes")
    folds = sorted({clip.fold for clip in clips if clip.activity})
    if not folds:
        raise DomactError("no sound has a label; put each in a folder named after its activity")
    jobs = []
    for index, fold in enumerate(folds):
        library = Library([clip for clip in clips if clip.fold == fold])
        numbers = range(scenes * index // len(folds), scenes * (index + 1) // len(folds))
        step = SCENES_PER_ROOM * ROOMS_PER_JOB
        jobs += [
            _Job(fold, library, numbers[at : at + step]) for at in range(0, len(numbers), step)
        ]
    write = partial(_write_scenes, out, microphones, plain, seed)
    written = [scene for some in map_in_parallel(write, jobs, "scenes", workers) for scene in some]
    write_manifest(out, written)
    return written


def _write_scenes(
    out: Path, microphones: Sequence[int], plain: bool, seed: int, job: _Job
) -> list[Clip]:
    written = []
    # An empty home has the most different sounds, so absence gets two turns.
    turns = job.library.activities + [ABSENCE] * (ABSENCE in job.library)
    for start in range(0, len(job.numbers), SCENES_PER_ROOM):
        numbers = job.numbers[start : start + SCENES_PER_ROOM]
        rng = np.random.default_rng([seed, numbers[0]])
        stage = Stage(rng, job.library, random_room(rng, rng.choice(microphones)), plain)
        for number in numbers:
            activity = turns[number % len(turns)]
            scene = stage.render(activity)
            folder = out / (folder_name(activity) or "unlabelled")
            folder.mkdir(parents=True, exist_ok=True)
            file = folder / f"{number:06d}.flac"
            soundfile.write(file, scene.samples.T, SAMPLE_RATE_HZ, "PCM_16", compression_level=0)
            sound = SOUND_JOINER.join(sorted(set(scene.sounds)))
            written.append(Clip(file, activity, sound, f"room-{numbers[0]}", job.fold))
    return written
