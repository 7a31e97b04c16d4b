"""Shows the level, the scores, the state, the sounds and the last minutes on a terminal."""

import sys
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from statistics import fmean
from typing import Any

from rich.console import Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from domact_edge.audio.format import WINDOW_S

BAR_CELLS = 30
LEVEL_RANGE_DB = 90
SHOWN_SCORES = 9
SHOWN_RUNS = 8  # with these, the view fits a terminal of 24 lines
CAUSES = {
    "sound": "the sound",
    "sound_model": "the sound model",
    "lesson": "a lesson",
    "place": "the place",
}


def live_view(snapshot: Callable[[], dict[str, Any]]) -> Live:
    return Live(get_renderable=lambda: render(snapshot()), refresh_per_second=2)


def render(snapshot: dict[str, Any]) -> Group:
    state, health, window, teaching, sounds = (
        snapshot.get(topic) or {} for topic in ("state", "health", "window", "teaching", "sounds")
    )
    if activity := state.get("activity"):
        occupied = "occupied" if state["occupied"] else "unoccupied"
        headline = f"{activity}, {occupied}"
        if (cluster := state["cluster_name"] or state["cluster"]) is not None:
            headline += f", cluster {cluster}"
        if window.get("direction_deg") is not None:
            headline += f", from {window['direction_deg']}°"
    else:
        condition = health.get("microphone", "ok")
        headline = "listening for the first 10 s" if condition == "ok" else condition
    notes = [
        health.get("reason"),
        health.get("notice"),
        health.get("array_moved") and "the array seems to have moved; teach again",
        health.get("recording") and "RECORDING AUDIO",
        teaching.get("learning") and "learning {learning}: {windows} windows".format(**teaching),
    ]
    rows = Table.grid(padding=(0, 2))
    if (level := snapshot["level_dbfs"]) is not None:
        rows.add_row("sounds", Text(", ".join(name for name in sounds if sounds[name]) or "none"))
        rows.add_row("level", _bar(1 + level / LEVEL_RANGE_DB, "green"), f"{level:.0f} dBFS")
        scores = window.get("scores", {})
        shown = sorted(scores, key=scores.get)[-SHOWN_SCORES:]
        for name in (name for name in scores if name in shown):
            rows.add_row(Text(name), _bar(scores[name], "cyan"), f"{scores[name]:.0%}")
    return Group(
        Text(headline, "bold"),
        *(Text(note, "yellow") for note in notes if note),
        rows,
        *_last_minutes(snapshot.get("recent", [])),
    )


def _last_minutes(windows: list[dict[str, Any]]) -> list[RenderableType]:
    """Return a table with a row for each run of windows that got one answer, the newest first."""
    table = Table("from", "answer", "windows", "sure", "decided by", box=None, pad_edge=False)
    runs = [(name, list(run)) for name, run in groupby(windows, itemgetter("activity"))]
    for activity, run in reversed(runs[-SHOWN_RUNS:]):
        causes = Counter(CAUSES[each["decided_by"]] for each in run).most_common()
        table.add_row(
            f"{datetime.fromtimestamp(run[0]['epoch_s'] - WINDOW_S):%H:%M:%S}",
            Text(activity),
            str(len(run)),
            f"{fmean(each['confidence'] for each in run):.0%}",
            ", ".join(f"{cause} ({n})" if len(causes) > 1 else cause for cause, n in causes),
        )
    return [Text(), table] if runs else []


def _bar(share: float, colour: str) -> Text:
    filled = round(BAR_CELLS * min(max(share, 0), 1))
    block = "█" if sys.stdout.encoding == "utf-8" else "#"
    return Text.assemble((block * filled, colour), ("·" * (BAR_CELLS - filled), "dim"))
