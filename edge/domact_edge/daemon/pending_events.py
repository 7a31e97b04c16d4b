"""Saves the activities and sounds whose end a subscriber may not have heard, in case of a crash."""

import secrets
from contextlib import suppress
from dataclasses import replace
from typing import Any

from domact_edge.core.episodes import ACTIVITY, Kind
from domact_edge.storage.erasure import Erasure
from domact_edge.storage.layout import StorageError
from domact_edge.storage.state import PendingEnd, State


class PendingEnds:
    """An end's id is chosen at its start, so that one which is sent twice can be told."""

    def __init__(self, state: State) -> None:
        self._state, self._pending = state, state.pending_ends
        self._under_way: dict[tuple[Kind, str], str] = {}
        self._unsaved_turns: int | None = None
        """How often `follow` has been called since an end that is not yet saved."""
        self._holds_delivered = False

    def left_over(self) -> list[tuple[Kind, dict[str, Any]]]:
        """Return the ends that an earlier run owes, as far as it had saved its running time."""
        last_s, ends = self._state.age_s, []
        for each in self._pending:
            duration_s = round(max(last_s - each.since_s, 0), 1)
            details = {each.kind: each.activity, "reason": "fault", "duration_s": duration_s}
            ends.append((each.kind, {"id": each.id, **details, **(each.end or {})}))
        return ends

    def start(self, kind: Kind, name: str, since_s: float) -> None:
        """Save an activity or a sound, before its start is published.

        During an outage only the first and the latest are kept, of the activities and of each
        sound: the starts between them wait in memory, and would be lost with their ends.
        """
        new = PendingEnd(secrets.token_hex(16), name, since_s, kind=kind)
        self._under_way[kind, name] = new.id
        alike = [
            e for e in self._pending if e.kind == kind and (kind == ACTIVITY or e.activity == name)
        ]
        self._save(*(each for each in self._pending if each not in alike[1:]), new)

    def end(self, kind: Kind, name: str, details: dict[str, Any]) -> str:
        """Note the end of something under way, and return its event's id.

        It is saved only if it is not delivered at once, which spares the card a write.
        """
        id_, self._unsaved_turns = self._under_way.pop((kind, name)), self._unsaved_turns or 0
        self._pending = tuple(replace(e, end=details) if e.id == id_ else e for e in self._pending)
        return id_

    def follow(self, delivered: bool, is_last_turn: bool = False) -> None:
        """Take, at each turn of the loop, whether every event so far has reached the broker."""
        if delivered:
            if len(self._pending) > len(self._under_way):
                ended = [each for each in self._pending if not self._is_under_way(each)]
                self._pending = tuple(filter(self._is_under_way, self._pending))
                self._holds_delivered, self._unsaved_turns = True, None
                # Sounds end hundreds of times a day, so theirs wait for the next write.
                if any(each.kind == ACTIVITY for each in ended):
                    self.drop_delivered()
            if is_last_turn:
                self.drop_delivered()
        elif self._unsaved_turns is not None:
            if self._unsaved_turns or is_last_turn:
                self._save(*self._pending)
            else:
                self._unsaved_turns = 1

    def drop_delivered(self) -> None:
        """Delete the saved ends that have arrived. Until then, a crash would send them again."""
        if self._holds_delivered:
            self._save(*self._pending)

    def forget(self, erasure: Erasure) -> None:
        """Drop the ends that an erasure covers. What still goes on keeps its own."""

        def stays(each: PendingEnd) -> bool:
            return self._is_under_way(each) or not erasure.covers(each.activity, kind=each.kind)

        self._save(*filter(stays, self._pending))

    def _is_under_way(self, pending: PendingEnd) -> bool:
        return pending.id in self._under_way.values()

    def _save(self, *pending: PendingEnd) -> None:
        def save() -> None:
            self._state.pending_ends = pending

        is_fewer = self._holds_delivered or len(pending) < len(self._pending)
        self._pending, self._unsaved_turns, self._holds_delivered = pending, None, False
        with suppress(StorageError):  # the journal reports a bad disk
            if is_fewer:  # a forgotten name must go even from a full disk
                self._state.db.even_if_full(save)
            else:
                save()
