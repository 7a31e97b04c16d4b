"""Writes a set of scenes, with its manifest."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.core.activities import ABSENCE
from domact_edge.core.errors import DomactError
from domact_edge.core.names import folder_name
from domact_training.data.clips import NO_TAGS, SOUND_JOINER, UNLABELLED, Clip
from domact_training.data.dcase import write_dcase
from domact_training.data.manifest import write_manifest
from domact_training.parallel import map_in_parallel
from domact_training.simulation.library import Library
from domact_training.simulation.priors import TV
from domact_training.simulation.responses import MeasuredResponses
from domact_training.simulation.rooms import random_room
from domact_training.simulation.scenes import Stage

SCENES_PER_ROOM = 12
ROOMS_PER_JOB = 20
MEASURED_SHARE = 0.55  # of the rooms with one microphone


@dataclass(frozen=True)
class Simulation:
    scenes: int
    microphones: Sequence[int]
    plain: bool
    dcase: bool
    """Lay the files out as DCASE 2018 Task 5 does, with a session for each room."""
    seed: int
    responses: MeasuredResponses = field(default_factory=MeasuredResponses)
    activities: Sequence[str] = ()
    """Those that take turns, if not all. One that is named twice has two turns."""
    with_tv: bool = False


@dataclass(frozen=True)
class _Job:
    fold: str
    library: Library
    numbers: range


def require_empty(out: Path) -> None:
    """Refuse a folder that holds anything, since new scenes would mix with it."""
    if out.exists() and any(out.iterdir()):
        raise DomactError(f"{out} is not empty; give a new folder for the scenes")


def simulate(
    clips: Sequence[Clip], out: Path, settings: Simulation, workers: int | None
) -> list[Clip]:
    """Each scene is made from the clips of one fold, so that folds can still be held out."""
    require_empty(out)
    folds = sorted({clip.fold for clip in clips if clip.activity})
    if not folds:
        raise DomactError("no sound has a label; put each in a folder named after its activity")
    jobs, scenes = [], settings.scenes
    needed = [*settings.activities, *[TV] * settings.with_tv]
    for index, fold in enumerate(folds):
        library = Library([clip for clip in clips if clip.fold == fold])
        if lacking := [name for name in needed if name not in library]:
            among = f" in fold {fold}" if fold else ""
            raise DomactError(f"no sound{among} is labelled {lacking[0]}; add recordings of it")
        numbers = range(scenes * index // len(folds), scenes * (index + 1) // len(folds))
        step = SCENES_PER_ROOM * ROOMS_PER_JOB
        jobs += [
            _Job(fold, library, numbers[at : at + step]) for at in range(0, len(numbers), step)
        ]
    write = partial(_write_scenes, out, settings)
    written = [scene for some in map_in_parallel(write, jobs, "scenes", workers) for scene in some]
    (write_dcase if settings.dcase else write_manifest)(out, written)
    return written


def _write_scenes(out: Path, settings: Simulation, job: _Job) -> list[Clip]:
    written = []
    # An empty home has the most different sounds, so absence gets three turns.
    turns = job.library.activities + [ABSENCE] * 2 * (ABSENCE in job.library)
    turns = [each for each in settings.activities or turns if each or not settings.dcase]
    for start in range(0, len(job.numbers), SCENES_PER_ROOM):
        numbers = job.numbers[start : start + SCENES_PER_ROOM]
        rng = np.random.default_rng([settings.seed, numbers[0]])
        microphones, measured = rng.choice(settings.microphones), settings.responses
        if microphones == 1 and measured.rooms and rng.random() < MEASURED_SHARE:
            room = measured.room(rng)
        else:
            room = random_room(rng, microphones)
        stage = Stage(rng, job.library, room, measured, settings.plain, settings.with_tv)
        for number in numbers:
            activity = turns[number % len(turns)]
            scene = stage.render(activity)
            if settings.dcase:
                file = out / "audio" / f"DevNode1_ex{numbers[0]}_{number - numbers[0] + 1}.wav"
                group, compression = f"s{numbers[0]}", None
            else:
                file = out / (folder_name(activity) or UNLABELLED) / f"{number:06d}.flac"
                group, compression = f"room-{numbers[0]}", 0
            file.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(
                file, scene.samples.T, SAMPLE_RATE_HZ, "PCM_16", compression_level=compression
            )
            sound = SOUND_JOINER.join(sorted(set(scene.sounds)))
            tags = SOUND_JOINER.join(sorted(scene.tags)) or NO_TAGS
            written.append(Clip(str(file), activity, sound, group, job.fold, tags=tags))
    return written
