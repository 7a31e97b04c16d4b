"""Any data set as clips, and splits of it that never separate a group."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from domact_edge.core.errors import DomactError
from domact_edge.storage.layout import DATABASE, RECORDINGS
from domact_training.data import dcase
from domact_training.data.clips import Clip
from domact_training.data.folders import read_folders
from domact_training.data.manifest import MANIFEST, read_manifest

FOLDS = ("1", "2", "3", "4")


def read_clips(
    source: Path, folds: Collection[str] = (), without_sets: Collection[str] = ()
) -> list[Clip]:
    """From DCASE's layout, a manifest, a home's recordings, or a folder per label."""
    clips = _read(source)
    if folds:
        clips = with_folds(clips)
    for column, wanted in (("fold", folds), ("dataset", without_sets)):
        present = {getattr(clip, column) for clip in clips}
        if missing := sorted(set(wanted) - present):
            choices = ", ".join(sorted(present - {""})) or "none"
            raise DomactError(f"{source} has no {column} {missing[0]}; it has: {choices}")
    if folds:
        _require_apart(source, *_partition(clips, folds))
    return [
        clip
        for clip in clips
        if (not folds or clip.fold in folds) and clip.dataset not in without_sets
    ]


def with_folds(clips: list[Clip]) -> list[Clip]:
    """If no clip has a fold, deal the groups out so that each label is spread evenly."""
    if any(clip.fold for clip in clips):
        return clips
    groups: dict[str, Counter[str]] = {}
    for clip in clips:
        groups.setdefault(clip.group or clip.file, Counter())[clip.activity] += 1
    dealt: dict[str, Counter[str]] = {fold: Counter() for fold in FOLDS}
    fold_of = {}
    for group, labels in sorted(groups.items(), key=lambda item: -item[1].total()):
        commonest = labels.most_common(1)[0][0]
        fold_of[group] = min(FOLDS, key=lambda fold: (dealt[fold][commonest], dealt[fold].total()))
        dealt[fold_of[group]] += labels
    return [replace(clip, fold=fold_of[clip.group or clip.file]) for clip in clips]


def hold_out(source: Path, clips: Sequence[Clip], fold: str) -> tuple[list[Clip], list[Clip]]:
    """The clips to train on, and those of `fold` to test on. Official lists are obeyed."""
    test, train = _partition(clips, [fold])
    if (root := dcase.find_root(source)) and (listed := dcase.training_files(root, fold)):
        train = [clip for clip in train if clip.file in listed]
    _require_apart(source, train, test)
    return train, test


def _read(source: Path) -> list[Clip]:
    if not source.exists():
        raise DomactError(f"{source} does not exist; give a folder per label or a manifest")
    if root := dcase.find_root(source):
        return dcase.read_dcase(root)
    if (source / DATABASE).exists():
        if not (source / RECORDINGS).is_dir():
            raise DomactError(f"the home in {source} has no recordings; run `domact-edge record`")
        return read_folders(source / RECORDINGS)
    manifest = source / MANIFEST if source.is_dir() else source
    return read_manifest(manifest) if manifest.exists() else read_folders(source)


def _partition(clips: Sequence[Clip], folds: Collection[str]) -> tuple[list[Clip], list[Clip]]:
    return [c for c in clips if c.fold in folds], [c for c in clips if c.fold not in folds]


def _require_apart(source: Path, some: Sequence[Clip], others: Sequence[Clip]) -> None:
    ours, theirs = ({clip.group or clip.file for clip in side} for side in (some, others))
    if shared := ours & theirs:
        raise DomactError(
            f"in {source}, {min(shared)} is on both sides of the split, which would flatter the "
            "scores; put each group in one fold"
        )
