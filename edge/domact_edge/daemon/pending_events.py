"""Saves the activities and sounds whose end a subscriber may not have heard, in case of a crash."""

import math
import secrets
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from domact_edge.core.episodes import ACTIVITY, SOUND, Kind
from domact_edge.storage.erasure import Erasure
from domact_edge.storage.layout import StorageError
from domact_edge.storage.state import PendingEnd, State

LATE_S, OUTAGE_S = 0.2, 3.0  # for which events have waited for the broker


class PendingEnds:
    """An end's id is chosen at its start, so that one which is sent twice can be told.

    Sounds start and end hundreds of times a day, so it spares the card every write that it can.
    """

    def __init__(self, state: State) -> None:
        self._state = state
        self._pending = self._saved = state.pending_ends
        self._under_way: dict[tuple[Kind, str], str] = {}
        self._waiting_since_s = math.inf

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
        self._pending = (*(each for each in self._pending if each not in alike[1:]), new)
        if not (kind == SOUND and self._has_waited(OUTAGE_S)):  # or it is saved once it gets out
            self._save()

    def end(self, kind: Kind, name: str, details: dict[str, Any]) -> str:
        """Note the end of something under way, and return its event's id.

        It is saved only if it is not delivered at once.
        """
        id_ = self._under_way.pop((kind, name))
        self._pending = tuple(replace(e, end=details) if e.id == id_ else e for e in self._pending)
        return id_

    def follow(self, delivered: bool, is_last_turn: bool = False) -> None:
        """Take, at each turn of the loop, whether every event so far has reached the broker."""
        if delivered:
            self._waiting_since_s = math.inf
            self._pending = tuple(filter(self._is_under_way, self._pending))
        else:
            self._waiting_since_s = min(self._waiting_since_s, time.monotonic())
        if self._pending != self._saved and (is_last_turn or self._is_worth_saving(delivered)):
            self._save()

    def write(self) -> None:
        """Save what has been put off. Until then, a crash could repeat the end of a sound."""
        if self._pending != self._saved:
            self._save()

    def forget(self, erasure: Erasure) -> None:
        """Drop the ends that an erasure covers. What still goes on keeps its own."""

        def stays(each: PendingEnd) -> bool:
            return self._is_under_way(each) or not erasure.covers(each.activity, kind=each.kind)

        self._pending = tuple(filter(stays, self._pending))
        self._save()

    def _is_worth_saving(self, delivered: bool) -> bool:
        unsaved = [each for each in self._pending if each not in self._saved]
        outdated = [each for each in self._saved if each not in self._pending]
        if delivered:
            return bool(unsaved) or any(each.kind == ACTIVITY for each in outdated)
        has_ended = {each.id for each in unsaved} & {each.id for each in outdated}
        return bool(has_ended) and self._has_waited(LATE_S)

    def _has_waited(self, seconds: float) -> bool:
        return time.monotonic() - self._waiting_since_s >= seconds

    def _is_under_way(self, pending: PendingEnd) -> bool:
        return pending.id in self._under_way.values()

    def _save(self) -> None:
        def save() -> None:
            self._state.pending_ends = self._pending

        is_fewer, self._saved = len(self._pending) < len(self._saved), self._pending
        with suppress(StorageError):  # the journal reports a bad disk
            if is_fewer:  # a forgotten name must go even from a full disk
                self._state.db.even_if_full(save)
            else:
                save()
