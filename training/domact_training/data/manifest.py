"""A list of recordings as a CSV file, however a spreadsheet saved it."""

import csv
import io
import os
from collections.abc import Iterable
from dataclasses import asdict, fields
from pathlib import Path
from sys import intern

from domact_edge.core.errors import DomactError
from domact_edge.core.names import fold_name
from domact_training.data.clips import Clip

MANIFEST = "manifest.csv"
COLUMN_ALIASES = {
    "label": "activity",
    "path": "file",
    "filename": "file",
    "license": "licence",
    "session": "group",
}


def write_manifest(folder: Path, clips: Iterable[Clip]) -> None:
    with (folder / MANIFEST).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, [field.name for field in fields(Clip)])
        writer.writeheader()
        for clip in clips:
            writer.writerow({**asdict(clip), "file": os.path.relpath(clip.file, folder)})


def read_lines(path: Path) -> list[str]:
    try:
        return io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
    except UnicodeDecodeError as error:
        raise DomactError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error


def read_manifest(path: Path) -> list[Clip]:
    lines = read_lines(path)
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
        activity, sound, tags = (
            fold_name(row.get(name, "")) for name in ("activity", "sound", "tags")
        )
        fold = row.get("fold", "").removesuffix(".0")
        known = activity, sound, row.get("group", ""), fold, row.get("dataset", ""), tags
        clips.append(Clip(str(file), *map(intern, known)))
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
