"""Writes episodes and daily totals as a table, as CSV or as JSON lines."""

import csv
import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain
from typing import Any, TextIO

from domact_edge.core.episodes import DailyTotal, Episode, Kind

# A spreadsheet runs a cell that starts with one of these, also in their full-width forms.
FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")

CELL_FORMATS = {"start": "<19", "end": "<19", "date": "<10", "duration_s": ">9", "episodes": ">8"}

Row = dict[str, Any]


def episode_columns(kind: Kind) -> list[str]:
    return ["start", "end", "duration_s", kind]


def total_columns(kind: Kind) -> list[str]:
    return ["date", "duration_s", "episodes", kind]


def episode_rows(episodes: Iterable[Episode], kind: Kind) -> Iterator[Row]:
    for each in episodes:
        yield {
            "start": _local_time(each.start_s),
            "end": _local_time(each.end_s),
            "duration_s": round(each.duration_s, 1),
            kind: each.name,
            "corrected": each.corrected,
        }


def total_rows(totals: Iterable[DailyTotal], kind: Kind) -> Iterator[Row]:
    for each in totals:
        yield {
            "date": each.day.isoformat(),
            "duration_s": round(each.duration_s, 1),
            "episodes": each.episodes,
            kind: each.name,
        }


def write_json(rows: Iterable[Row], _columns: list[str], file: TextIO) -> None:
    file.writelines(json.dumps(row) + "\n" for row in rows)


def write_csv(rows: Iterable[Row], columns: list[str], file: TextIO) -> None:
    """Write the rows. The last column is a name, which a leading quote keeps from being run."""
    writer, (*numbers, name) = csv.writer(file, lineterminator="\n"), columns
    writer.writerow(columns)
    for row in rows:
        writer.writerow([*(row[key] for key in numbers), _as_text(row[name])])


def write_table(rows: Iterable[Row], columns: list[str], file: TextIO) -> None:
    """Write the rows for people. The name comes last, so no width depends on the rows."""
    *keys, name = columns
    head = {key: key.removesuffix("_s") for key in columns}
    for row in chain([head], map(_for_people, rows)):
        cells = (format(row[key], CELL_FORMATS[key]) for key in keys)
        file.write(f"{'  '.join(cells)}  {row[name]}{' (corrected)' * row.get('corrected', 0)}\n")


def _for_people(row: Row) -> Row:
    minutes, seconds = divmod(round(row["duration_s"]), 60)
    times: Row = {key: row[key][:19].replace("T", " ") for key in ("start", "end") if key in row}
    return {**row, **times, "duration_s": f"{minutes // 60}:{minutes % 60:02d}:{seconds:02d}"}


def _as_text(name: str) -> str:
    """Return a name that no spreadsheet runs, even one that ends its cells at semicolons."""
    parts = name.split(";")
    return ";".join("'" * part.lstrip(' "').startswith(FORMULA_STARTS) + part for part in parts)


def _local_time(epoch_s: float) -> str:
    return datetime.fromtimestamp(int(epoch_s)).astimezone().isoformat()
