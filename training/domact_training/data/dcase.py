"""The layout of DCASE 2018 Task 5: `audio/`, `meta.txt`, and the folds in `evaluation_setup/`."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from sys import intern

from domact_edge.core.errors import DomactError
from domact_edge.core.names import fold_name
from domact_training.data.clips import Clip
from domact_training.data.manifest import read_lines

DEVELOPMENT = "DCASE2018-task5-dev"
EVALUATION = "DCASE2018-task5-eval"
META, SETUP = "meta.txt", "evaluation_setup"
LISTS = (META, f"{SETUP}/evaluate.txt")  # the evaluation set may have only the second
FOLD_LIST = re.compile(r"fold(\d+)_(?:test|evaluate)\.txt")
SEPARATOR = re.compile(r"\s*[\t,;]\s*")
AUDIO_FILE = re.compile(r".+\.(wav|flac)", re.IGNORECASE)


def find_root(source: Path) -> Path | None:
    """The data set, given itself, its `meta.txt`, or the folder that `download` filled."""
    if source.name == META:
        return source.parent
    roots = (source, source / DEVELOPMENT, source / EVALUATION)
    return next((root for root in roots if any((root / name).is_file() for name in LISTS)), None)


def read_dcase(root: Path) -> list[Clip]:
    """A clip's fold is the one that tests on it, and its group is its session."""
    folds = {
        cells[0]: intern(match[1])
        for path in sorted((root / SETUP).glob("fold*.txt"))
        if (match := FOLD_LIST.fullmatch(path.name))
        for cells in _rows(path)
    }
    listing = next(root / name for name in LISTS if (root / name).is_file())
    clips = []
    for file, *known in _rows(listing):
        label, session = [*known, "", ""][:2]
        activity, fold = intern(fold_name(label)), folds.get(file, "")
        clips.append(Clip(f"{root}/{file}", activity, group=intern(session), fold=fold))
    if not clips:
        raise DomactError(f"{listing} lists no audio; each line is a path, a label and a session")
    return clips


def training_files(root: Path, fold: str) -> set[str] | None:
    """What the official fold trains on, if it says."""
    path = root / SETUP / f"fold{fold}_train.txt"
    return {f"{root}/{cells[0]}" for cells in _rows(path)} if path.is_file() else None


def write_dcase(root: Path, clips: Sequence[Clip]) -> None:
    def write(name: str, listed: Sequence[Clip], columns: int = 3) -> None:
        rows = ((os.path.relpath(clip.file, root), clip.activity, clip.group) for clip in listed)
        (root / name).write_text("".join("\t".join(row[:columns]) + "\n" for row in rows), "utf-8")

    write(META, clips)
    (root / SETUP).mkdir(exist_ok=True)
    for fold in {clip.fold for clip in clips} - {""}:
        tested = [clip for clip in clips if clip.fold == fold]
        write(f"{SETUP}/fold{fold}_train.txt", [clip for clip in clips if clip.fold != fold])
        write(f"{SETUP}/fold{fold}_evaluate.txt", tested)
        write(f"{SETUP}/fold{fold}_test.txt", tested, columns=1)


def _rows(path: Path) -> Iterator[list[str]]:
    """Titles, headers and empty lines name no audio file, and are passed over."""
    for line in read_lines(path):
        file, *known = (cell.strip('"') for cell in SEPARATOR.split(line.strip()))
        if AUDIO_FILE.fullmatch(file):
            yield [file.replace("\\", "/").removeprefix("./"), *known]
