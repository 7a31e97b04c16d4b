"""The features of many clips, computed once and memory-mapped."""

import hashlib
import logging
import os
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from domact_edge.audio.channels import working_channels
from domact_edge.audio.files import read_windows
from domact_edge.errors import DomactError
from domact_edge.features.config import FeatureConfig
from domact_edge.features.extractor import FeatureExtractor
from domact_edge.ndarrays import Floats
from domact_training.data.clips import Clip
from domact_training.parallel import map_in_parallel

CLIPS_PER_SHARD = 250
PARTS = ("s1", "s2", "mfcc")

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "domact" / "features"


class FeatureSet:
    """One row for each window of the clips. A broken clip is named and skipped."""

    def __init__(
        self, clips: Sequence[Clip], config: FeatureConfig, workers: int | None = None
    ) -> None:
        self.config = config
        batches = list(_batches(clips))
        paths = [_shard_path(batch, config) for batch in batches]
        missing = [job for job in zip(batches, paths, strict=True) if not job[1].exists()]
        for problems in map_in_parallel(
            partial(_write_shard, config), missing, "features", workers
        ):
            for problem in problems:
                log.warning("skipped: %s", problem)
        self._rows: list[tuple[NDArray[Any], int]] = []
        self.clips: list[Clip] = []
        """The clip that each row came from."""
        for batch, path in zip(batches, paths, strict=True):
            if path.exists():
                shard = np.asarray(np.load(path, mmap_mode="r"))
                self._rows += [(shard, row) for row in range(len(shard))]
                self.clips += [batch[index] for index in shard["clip"]]
        if not self.clips:
            raise DomactError("none of the recordings holds sound that can be read; see above")

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def folds(self) -> list[str]:
        return sorted({clip.fold for clip in self.clips} - {""})

    def take(self, part: str, rows: Iterable[int]) -> Floats:
        """One of PARTS for some rows, stacked."""
        return np.stack([shard[part][row] for shard, row in (self._rows[each] for each in rows)])


def _batches(clips: Sequence[Clip]) -> Iterable[list[Clip]]:
    """Never across folds, so that any choice of folds reuses the same shards."""
    for _, group in groupby(sorted(clips, key=lambda clip: clip.fold), lambda clip: clip.fold):
        fold = list(group)
        for start in range(0, len(fold), CLIPS_PER_SHARD):
            yield fold[start : start + CLIPS_PER_SHARD]


def _shard_path(clips: list[Clip], config: FeatureConfig) -> Path:
    stats = [(clip.file.absolute(), clip.file.stat()) for clip in clips]
    key = repr((config, [(str(file), stat.st_size, stat.st_mtime_ns) for file, stat in stats]))
    return cache_folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npy"


def _write_shard(config: FeatureConfig, job: tuple[list[Clip], Path]) -> list[str]:
    clips, path = job
    extract = FeatureExtractor(config)
    rows, problems = [], []
    for index, clip in enumerate(clips):
        try:
            for window in read_windows(clip.file):
                if channels := working_channels(window.samples):
                    features = extract(window.samples[channels])
                    rows.append((index, features.s1, features.s2, features.mfcc))
        except DomactError as error:
            problems.append(str(error))
    if rows:
        parts = [(name, "f4", part.shape) for name, part in zip(PARTS, rows[0][1:], strict=True)]
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(f".{os.getpid()}.npy")
        np.save(unfinished, np.array(rows, [("clip", "i4"), *parts]))
        unfinished.replace(path)
    return problems
