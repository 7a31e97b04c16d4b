"""Activities whose end a subscriber may not have heard. They outlast a crash, in the home."""

import secrets
import sqlite3
from contextlib import suppress
from typing import Any

from domact_edge.home.store import Store

NOTE = "unended"


class LooseEnds:
    """An end's id is chosen at its start, so that one which is sent twice can be told."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._open: list[dict[str, Any]] = store.note(NOTE, [])
        self._under_way = False

    def left_over(self) -> list[dict[str, Any]]:
        """The ends that an earlier run owes, as far as it had saved its running time."""
        last_s = self._store.note("age_s", 0)
        return [
            {
                "id": each["id"],
                "activity": each["activity"],
                "duration_s": round(max(last_s - each["since_s"], 0), 1),
                "reason": "fault",
                **each.get("end", {}),
            }
            for each in self._open
        ]

    def start(self, activity: str, since_s: float) -> None:
        """Call before the start is published. During an outage only the first and the latest are
        kept: the starts between them wait in memory, and would be lost with their ends.
        """
        self._under_way = True
        started = {"id": secrets.token_hex(16), "activity": activity, "since_s": since_s}
        self._save([*self._open[:1], started])

    def end(self, details: dict[str, Any]) -> str:
        self._under_way = False
        self._open[-1]["end"] = details
        self._save(self._open)
        return str(self._open[-1]["id"])

    def all_delivered(self) -> None:
        if len(self._open) > self._under_way:
            self._save(self._open[-1:] if self._under_way else [])

    def _save(self, unended: list[dict[str, Any]]) -> None:
        self._open = unended
        with suppress(sqlite3.Error), self._store.db:  # the journal reports a bad disk
            self._store.set_note(NOTE, unended)
