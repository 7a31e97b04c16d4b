"""Saves the activities whose end a subscriber may not have heard, so that they outlast a crash."""

import secrets
from contextlib import suppress
from dataclasses import replace
from typing import Any

from domact_edge.storage.erasure import Erasure
from domact_edge.storage.layout import StorageError
from domact_edge.storage.state import PendingEnd, State


class PendingEnds:
    """An end's id is chosen at its start, so that one which is sent twice can be told."""

    def __init__(self, state: State) -> None:
        self._state, self._pending = state, state.pending_ends
        self._under_way = False

    def left_over(self) -> list[dict[str, Any]]:
        """Return the ends that an earlier run owes, as far as it had saved its running time."""
        last_s = self._state.age_s
        return [
            {"id": each.id, "activity": each.activity, "reason": "fault"}
            | {"duration_s": round(max(last_s - each.since_s, 0), 1), **(each.end or {})}
            for each in self._pending
        ]

    def start(self, activity: str, since_s: float) -> None:
        """Save an activity, before its start is published.

        During an outage only the first and the latest are kept: the starts between them wait in
        memory, and would be lost with their ends.
        """
        self._under_way = True
        self._save(*self._pending[:1], PendingEnd(secrets.token_hex(16), activity, since_s))

    def end(self, details: dict[str, Any]) -> str:
        """Save the end of the activity under way, and return its event's id."""
        self._under_way = False
        self._save(*self._pending[:-1], replace(self._pending[-1], end=details))
        return self._pending[-1].id

    def all_delivered(self) -> None:
        if len(self._pending) > self._under_way:
            self._save(*self._pending[-1:] if self._under_way else ())

    def forget(self, erasure: Erasure) -> None:
        """Drop the ends that an erasure covers. An activity that it covers must have been ended."""
        self._save(*(each for each in self._pending if not erasure.covers(each.activity)))

    def _save(self, *pending: PendingEnd) -> None:
        def save() -> None:
            self._state.pending_ends = pending

        self._pending = pending
        with suppress(StorageError):  # the journal reports a bad disk
            if pending:
                save()
            else:  # a forgotten name must go even from a full disk
                self._state.db.even_if_full(save)
