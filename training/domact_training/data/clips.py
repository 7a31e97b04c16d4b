"""Lists of recordings: a folder per label, or a manifest."""

import csv
import io
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from urllib.parse import unquote

from domact_edge.audio.files import find_recordings
from domact_edge.errors import DomactError
from domact_edge.home.names import fold_name

MANIFEST = "manifest.csv"
SOUND_JOINER = "+"
COLUMN_ALIASES = {"label": "activity", "path": "file", "filename": "file", "license": "licence"}


@dataclass(frozen=True)
class Clip:
    file: Path
    activity: str
    """Empty when the clip has no label."""
    sound: str = ""
    """A finer label, such as `blender` within `cooking`; several are joined by `+`."""
    group: str = ""
    """Who or where recorded it."""
    fold: str = ""
    dataset: str = ""


def read_clips(
    source: Path, folds: Collection[str] = (), without_sets: Collection[str] = ()
) -> list[Clip]:
    """The clips of a manifest, of a folder that holds one, or of a folder per label."""
    if not source.exists():
        raise DomactError(f"{source} does not exist; give a folder per label or a manifest")
    manifest = source / MANIFEST if source.is_dir() else source
    clips = _read_manifest(manifest) if manifest.exists() else _read_folders(source)
    for column, wanted in (("fold", folds), ("dataset", without_sets)):
        present = {getattr(clip, column) for clip in clips}
        if missing := sorted(set(wanted) - present):
            choices = ", ".join(sorted(present - {""})) or "none"
            raise DomactError(f"{source} has no {column} {missing[0]}; it has: {choices}")
    return [
        clip
        for clip in clips
        if (not folds or clip.fold in folds) and clip.dataset not in without_sets
    ]


def write_manifest(folder: Path, clips: Iterable[Clip]) -> None:
    with (folder / MANIFEST).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, [field.name for field in fields(Clip)])
        writer.writeheader()
        writer.writerows({**asdict(clip), "file": clip.file.relative_to(folder)} for clip in clips)


def _read_folders(root: Path) -> list[Clip]:
    clips = []
    for file in find_recordings(root):
        folders = [fold_name(unquote(part)) for part in file.relative_to(root).parts[:-1]]
        clips.append(Clip(file, "".join(folders[:1]), sound="".join(folders[1:2])))
    return clips


def _read_manifest(path: Path) -> list[Clip]:
    try:
        lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
    except UnicodeDecodeError as error:
        raise DomactError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error
    start, delimiter, columns = _find_header(path, lines)
    clips = []
    rows = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    for cells in rows:
        row = {name: cell.strip() for name, cell in zip(columns, cells, strict=False)}
        if not any(row.values()) or _column_names(cells) == columns:
            continue
        file = path.parent / row.get("file", "").replace("\\", "/")
        if not file.is_file():
            line = start + 1 + rows.line_num
            raise DomactError(f"{path}, line {line}: no file {file}; correct or remove the row")
        activity, sound = (fold_name(row.get(name, "")) for name in ("activity", "sound"))
        fold = row.get("fold", "").removesuffix(".0")
        clips.append(
            Clip(file, activity, sound, row.get("group", ""), fold, row.get("dataset", ""))
        )
    if not clips:
        raise DomactError(f"{path} lists no recordings; add a row for each")
    return clips


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """Spreadsheets put titles above the header, and separate by the locale."""
    for number, line in enumerate(lines):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if "file" in (columns := _column_names(cells)):
                return number, delimiter, columns
    raise DomactError(f"{path} has no header; start it with the line: file,activity")


def _column_names(cells: list[str]) -> list[str]:
    return [COLUMN_ALIASES.get(name, name) for name in map(fold_name, cells)]
