"""Reads what people type, and prints replies."""

import json
import logging
import math
import re
from datetime import datetime, time, timedelta
from typing import Any

import typer

from domact_edge.control.requests import Reply

DURATION = re.compile(r"(\d+(?:\.\d+)?)\s*(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?|)")
MINUTES_IN = {"s": 1 / 60, "": 1, "m": 1, "h": 60, "d": 1440}
DAY = timedelta(days=1)
LAST_YEAR = 9999  # the day after its last has no date


def minutes_of(text: str) -> float:
    if not (match := DURATION.fullmatch(text.strip().lower())):
        raise typer.BadParameter("give a time such as 90s, 20m, 2h or 7d.")
    return float(match[1]) * MINUTES_IN[match[2][:1]]


def moment_of(text: str) -> datetime:
    """Parse a time, which is local unless it names a zone.

    It may also be `today`, `yesterday 18:30`, the last `18:30`, or a time ago such as `2h`.
    """
    return _parse_time(text)[0]


def end_of(text: str, start: datetime | None = None) -> datetime:
    """Parse the end of a range. A date takes in its whole day, and `19:30` follows the start."""
    moment, is_a_day = _parse_time(text, start)
    return (moment.replace(tzinfo=None) + DAY).astimezone() if is_a_day else moment


def range_of(since: str | None, until: str | None) -> tuple[float, float]:
    """Return the Unix times that --since and --until mean. Either may be left open."""
    start = None if since is None else moment_of(since)
    since_s = start.timestamp() if start else -math.inf
    until_s = math.inf if until is None else end_of(until, start).timestamp()
    if until_s <= since_s:
        raise typer.BadParameter("--until must be later than --since.")
    return since_s, until_s


def _parse_time(text: str, after: datetime | None = None) -> tuple[datetime, bool]:
    """Return a time, and whether only its day was given."""
    text, now = " ".join(text.lower().split()), datetime.now()
    try:
        if text == "now":
            return now.astimezone(), False
        if (ago := DURATION.fullmatch(text.removesuffix(" ago"))) and ago[2]:
            return (now.astimezone() - timedelta(minutes=minutes_of(ago[0]))).astimezone(), False
        for word, days in (("today", 0), ("yesterday", 1)):
            text = text.replace(word, str(now.date() - days * DAY))
        text = re.sub(r"(^|[ t])(\d:)", r"\g<1>0\2", text).replace("z", "+00:00")
        if re.fullmatch(r"\d\d:\d\d(:\d\d)?", text):
            earliest = after.replace(tzinfo=None) if after else now - DAY
            moment = datetime.combine(earliest, time.fromisoformat(text))
            return (moment if moment > earliest else moment + DAY).astimezone(), False
        if (moment := datetime.fromisoformat(text)).year < LAST_YEAR:
            return moment.astimezone(), len(text) <= len("2026-05-01")
    except (ValueError, OverflowError):
        pass
    raise typer.BadParameter(
        "give a time such as 2026-05-01, 2026-05-01T18:30, 18:30, 'yesterday 18:30' or 2h."
    )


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
