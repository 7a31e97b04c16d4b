"""The features of many clips, computed once and memory-mapped."""

import hashlib
import json
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from domact_edge.audio.channels import working_channels
from domact_edge.audio.files import read_windows
from domact_edge.core.errors import DomactError
from domact_edge.core.ndarrays import Floats
from domact_training.data.clips import Clip, FirstChannel
from domact_training.data.code_digest import code_digest
from domact_training.data.feature_kinds import FeatureKind
from domact_training.parallel import map_in_parallel

CLIPS_PER_SHARD = 250
BYTES_PER_SHARD = 400 << 20  # of recordings, so that long ones spread over the cores too
NAMED_PROBLEMS = 100

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "domact" / "features"


class FeatureSet:
    """One row for each window of the clips. A broken clip is named and skipped.

    A shard is a file of rows, and an index that is written last: a run that was cut short goes
    on from the shards that have one. Its name is a hash of its files, the kind's parameters and
    the code that reads and transforms them.
    """

    def __init__(self, clips: Sequence[Clip], kind: FeatureKind, workers: int | None = None):
        shards = list(_shards(clips, kind))
        missing = [shard for shard in shards if not _index_of(shard[1]).exists()]
        for _ in map_in_parallel(partial(_write_shard, kind), missing, "features", workers):
            pass
        self._paths = [path for _, path in shards]
        self.key = hashlib.sha256(repr([path.name for path in self._paths]).encode()).hexdigest()
        """The same for the same features of the same files."""
        self.clips: list[Clip] = []
        """The clip that each row came from."""
        starts, problems = [], []
        for batch, path in shards:
            index = json.loads(_index_of(path).read_bytes())
            starts.append(len(self.clips))
            self.clips += [batch[number] for number in index["clips"]]
            problems += index["problems"]
            if index["clips"]:
                self._row = np.dtype([("", type_, shape) for type_, shape in index["parts"]])
        self._starts = np.array(starts)
        for problem in problems[:NAMED_PROBLEMS]:
            log.warning("skipped: %s", problem)
        if len(problems) > NAMED_PROBLEMS:
            log.warning("skipped %d more", len(problems) - NAMED_PROBLEMS)
        if not self.clips:
            raise DomactError("none of the recordings holds sound that can be read; see above")

    def __len__(self) -> int:
        return len(self.clips)

    @property
    def folds(self) -> list[str]:
        return sorted({clip.fold for clip in self.clips} - {""})

    def take(self, rows: Sequence[int]) -> list[Floats]:
        """Each of the kind's arrays for some rows, stacked."""
        taken = np.empty(len(rows), self._row)
        wanted = np.asarray(rows)
        shards = np.searchsorted(self._starts, wanted, side="right") - 1
        for shard in np.unique(shards):
            # Mapped only for this moment: pages of a lasting map would pile up in the process.
            mapped = np.memmap(str(self._paths[shard]), self._row, "r")
            taken[shards == shard] = mapped[wanted[shards == shard] - self._starts[shard]]
        return [taken[name].astype(np.float32) for name in self._row.names or ()]


def _shards(clips: Sequence[Clip], kind: FeatureKind) -> Iterator[tuple[list[Clip], Path]]:
    """Never across folds, so that any choice of folds reuses the same shards."""
    code = code_digest(__name__, type(kind).__module__)
    for _, fold in groupby(sorted(clips, key=lambda clip: clip.fold), lambda clip: clip.fold):
        for batch, identities in _batches(fold):
            key = hashlib.sha256(repr((code, kind, identities)).encode()).hexdigest()[:32]
            yield batch, cache_folder() / f"{key}.rows"


def _batches(clips: Iterable[Clip]) -> Iterator[tuple[list[Clip], list[object]]]:
    batch: list[Clip] = []
    identities: list[object] = []
    size = 0
    for clip in clips:
        file = Path(clip.file).absolute()
        stat = file.stat() if file.exists() else None
        batch.append(clip)
        version = stat and (stat.st_size, stat.st_mtime_ns, stat.st_mode)
        identities.append((str(file), version, isinstance(clip, FirstChannel)))
        size += stat.st_size if stat else 0
        if len(batch) == CLIPS_PER_SHARD or size >= BYTES_PER_SHARD:
            yield batch, identities
            batch, identities, size = [], [], 0
    if batch:
        yield batch, identities


def _index_of(shard: Path) -> Path:
    return shard.with_suffix(".json")


def _write_shard(kind: FeatureKind, shard: tuple[list[Clip], Path]) -> None:
    clips, path = shard
    extract = kind.extractor()
    index: dict[str, Any] = {"clips": [], "problems": []}
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    unfinished = path.with_suffix(f".{os.getpid()}.unfinished")
    with unfinished.open("wb") as file:
        for number, clip in enumerate(clips):
            try:
                for window in read_windows(Path(clip.file)):
                    if channels := working_channels(window.samples):
                        heard = channels[:1] if isinstance(clip, FirstChannel) else channels
                        parts = extract(window.samples[heard])
                        file.writelines(part.tobytes() for part in parts)
                        index["clips"].append(number)
                        index["parts"] = [(part.dtype.str, part.shape) for part in parts]
                if index["clips"][-1:] != [number]:
                    raise DomactError(f"{clip.file} is digital silence; remove it")
            except DomactError as error:
                index["problems"].append(str(error))
    unfinished.replace(path)
    unfinished.write_text(json.dumps(index))
    unfinished.replace(_index_of(path))
