"""Writes a data set like DCASE 2018 Task 5: sessions in one house, heard by four arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.core.activities import ABSENCE
from domact_edge.core.errors import DomactError
from domact_training.data.clips import Clip
from domact_training.data.datasets import with_folds
from domact_training.data.dcase import write_dcase
from domact_training.parallel import map_in_parallel
from domact_training.simulation.house import ARRAYS, ROUTINES
from domact_training.simulation.sessions import Recordings, render_session
from domact_training.simulation.simulate import require_empty


@dataclass(frozen=True)
class Session:
    number: int
    activity: str
    fold: str
    moments: int
    """Its length in windows. Each moment gives one scene for each array."""


def simulate_one_house(
    clips: Sequence[Clip], out: Path, scenes: int, seed: int, workers: int | None
) -> list[Clip]:
    """Write about so many scenes to `out`. A session plays only the clips of its own fold."""
    require_empty(out)
    by_fold = _recordings_by_fold(clips)
    jobs = [(each, by_fold[each.fold]) for each in plan_sessions(scenes, sorted(by_fold))]
    (out / "audio").mkdir(parents=True)
    write = partial(_write_session, out, seed)
    written = [clip for some in map_in_parallel(write, jobs, "sessions", workers) for clip in some]
    write_dcase(out, written)
    return written


def plan_sessions(scenes: int, folds: Sequence[str]) -> list[Session]:
    """Give each activity its share of the real data set, and at least one moment in each fold."""
    total = sum(routine.dcase_clips for routine in ROUTINES.values())
    sessions: list[Session] = []
    for activity, routine in ROUTINES.items():
        moments = max(round(scenes * routine.dcase_clips / total / len(ARRAYS)), len(folds))
        for fold, in_fold in zip(folds, _even_parts(moments, len(folds)), strict=True):
            for length in _even_parts(in_fold, math.ceil(in_fold / routine.moments)):
                sessions.append(Session(len(sessions) + 1, activity, fold, length))
    return sessions


def _even_parts(total: int, parts: int) -> list[int]:
    return [(total + part) // parts for part in range(parts)]


def _recordings_by_fold(clips: Sequence[Clip]) -> dict[str, Recordings]:
    groups: dict[str, dict[str, dict[str, list[Clip]]]] = {}
    for clip in with_folds([clip for clip in clips if clip.activity in ROUTINES]):
        if clip.fold:
            of_activity = groups.setdefault(clip.fold, {}).setdefault(clip.activity, {})
            of_activity.setdefault(clip.group or clip.file, []).append(clip)
    for fold, heard in sorted(groups.items()) or [("1", {})]:
        if missing := [each for each in ROUTINES if each != ABSENCE and each not in heard]:
            raise DomactError(
                f"fold {fold} has no sound labelled {', '.join(missing)}; --one-house needs each "
                "of DCASE's activities in every fold, so add some"
            )
    return {
        fold: {activity: list(by_group.values()) for activity, by_group in heard.items()}
        for fold, heard in groups.items()
    }


def _write_session(out: Path, seed: int, job: tuple[Session, Recordings]) -> list[Clip]:
    session, recordings = job
    rng = np.random.default_rng([seed, session.number])
    moments = render_session(rng, recordings, session.activity, session.moments)
    written = []
    for moment, arrays in enumerate(moments, 1):
        for node, samples in enumerate(arrays, 1):
            file = out / "audio" / f"DevNode{node}_ex{session.number}_{moment}.wav"
            soundfile.write(file, samples.T, SAMPLE_RATE_HZ, "PCM_16")
            group = f"s{session.number}"
            written.append(Clip(str(file), session.activity, group=group, fold=session.fold))
    return written
