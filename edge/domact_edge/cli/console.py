"""Reads what people type, and prints replies."""

import json
import logging
import re
from datetime import datetime
from typing import Any

import typer

from domact_edge.control.requests import Reply

DURATION = re.compile(r"(\d+(?:\.\d+)?)\s*(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?|)")
MINUTES_IN = {"s": 1 / 60, "": 1, "m": 1, "h": 60, "d": 1440}


def minutes_of(text: str) -> float:
    if not (match := DURATION.fullmatch(text.strip().lower())):
        raise typer.BadParameter("give a time such as 90s, 20m, 2h or 7d.")
    return float(match[1]) * MINUTES_IN[match[2][:1]]


def moment_of(text: str) -> datetime:
    """Parse a time, which is local unless it names a zone."""
    try:
        return datetime.fromisoformat(text.replace("Z", "+00:00")).astimezone()
    except (ValueError, OverflowError):
        raise typer.BadParameter("give a time such as 2026-05-01 or 2026-05-01T18:30.") from None


def say(reply: Reply, as_json: bool, more: str = "") -> None:
    """Print a reply: its message followed by `more`, and in JSON its details too."""
    message = reply.message + more
    print(json.dumps({"message": message, **reply.details}) if as_json else message, flush=True)


def note(text: str) -> None:
    logging.getLogger(__name__).info("%s", text)


def list_rows(rows: list[dict[str, Any]], as_json: bool, columns: dict[str, str]) -> None:
    """Print rows as a table or as JSON lines. `columns` maps a heading to a format for a row."""
    if as_json:
        for row in rows:
            print(json.dumps(row))
    elif rows:
        blanked = [{key: "" if v is None else v for key, v in row.items()} for row in rows]
        table = [
            list(columns),
            *([form.format(**row) for form in columns.values()] for row in blanked),
        ]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for cells in table:
            print("  ".join(map(str.ljust, cells, widths)).rstrip())
