"""Hands messages to the outlets, and remembers the latest for whoever is watching."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from domact_edge.audio.channels import working_channels
from domact_edge.audio.sources import Level
from domact_edge.events.home_assistant import Device, activity_key, discovery
from domact_edge.events.messages import RETAINED, Message, Outlet
from domact_edge.home.store import Store


class Publisher:
    def __init__(
        self, prefix: str, outlets: Sequence[Outlet], device: Device | None, store: Store
    ) -> None:
        self._prefix, self._outlets, self._device, self._store = prefix, outlets, device, store
        self._latest: dict[str, Any] = {}
        self.announced: list[str] = []
        self.level: Level | None = None

    def publish(self, topic: str, payload: dict[str, Any] | str) -> None:
        """A retained topic is sent only when it changes."""
        if topic in RETAINED and payload == self._latest.get(topic):
            return
        self._latest[topic] = payload
        self._send(Message(self._prefix + topic, payload, retained=topic in RETAINED))

    def announce(self, activities: list[str]) -> None:
        if self._device is None or activities == self.announced:
            return
        self.announced, keys = activities, [activity_key(name) for name in activities]
        before = self._store.note("announced", [])
        # Home Assistant drops an entity only when told to, so gone ones stay listed as gone.
        gone = [key for key in before if key not in keys]
        self._send(Message(self._device.topic, discovery(self._device, activities, gone), True))
        if set(keys) - set(before):
            with suppress(sqlite3.Error), self._store.db:  # the journal reports a bad disk
                self._store.set_note("announced", gone + keys)

    def snapshot(self) -> dict[str, Any]:
        levels = self.level.by_channel_dbfs() if self.level else []
        return {
            "level_dbfs": max(levels, default=None),
            "channels_dbfs": levels,
            "working_channels": working_channels(self.level.block.T) if self.level else [],
            "has_broker": len(self._outlets) > 1,
            "prefix": self._prefix,
            "broker_problem": self.problem,
            **self._latest,
        }

    @property
    def problem(self) -> str | None:
        return next((outlet.problem for outlet in self._outlets if outlet.problem), None)

    @property
    def delivered(self) -> bool:
        return all(outlet.delivered for outlet in self._outlets)

    def close(self) -> None:
        for outlet in self._outlets:
            outlet.close()

    def _send(self, message: Message) -> None:
        for outlet in self._outlets:
            outlet.publish(message)
