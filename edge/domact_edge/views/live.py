"""Shows the level, the scores and the state on a terminal."""

import sys
from collections.abc import Callable
from typing import Any

from rich.console import Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

BAR_CELLS = 30
LEVEL_RANGE_DB = 90
SHOWN_SCORES = 12


def live_view(snapshot: Callable[[], dict[str, Any]]) -> Live:
    return Live(get_renderable=lambda: render(snapshot()), refresh_per_second=2)


def render(snapshot: dict[str, Any]) -> Group:
    state, health, window, teaching = (
        snapshot.get(topic, {}) for topic in ("state", "health", "window", "teaching")
    )
    if activity := state.get("activity"):
        occupied = "occupied" if state["occupied"] else "unoccupied"
        headline = f"{activity}, {occupied}, cluster {state['cluster_name'] or state['cluster']}"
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
        rows.add_row("level", _bar(1 + level / LEVEL_RANGE_DB, "green"), f"{level:.0f} dBFS")
        scores = window.get("scores", {})
        shown = sorted(scores, key=scores.get)[-SHOWN_SCORES:]
        for name in (name for name in scores if name in shown):
            rows.add_row(Text(name), _bar(scores[name], "cyan"), f"{scores[name]:.0%}")
    return Group(Text(headline, "bold"), *(Text(note, "yellow") for note in notes if note), rows)


def _bar(share: float, colour: str) -> Text:
    filled = round(BAR_CELLS * min(max(share, 0), 1))
    block = "█" if sys.stdout.encoding == "utf-8" else "#"
    return Text.assemble((block * filled, colour), ("·" * (BAR_CELLS - filled), "dim"))
