"""Hands messages to the console and the broker, and remembers the latest on each topic."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from domact_edge.core.episodes import ACTIVITY, SOUND
from domact_edge.core.names import Names
from domact_edge.mqtt.home_assistant import discovery, entity_keys
from domact_edge.mqtt.identity import with_new_id
from domact_edge.mqtt.messages import RETAINED, Message
from domact_edge.mqtt.outlet import MqttOutlet
from domact_edge.storage.erasure import Erasure
from domact_edge.storage.layout import StorageError
from domact_edge.storage.state import Identity, State

log = logging.getLogger(__name__)


class Publisher:
    def __init__(
        self,
        identity: Identity,
        state: State,
        console: Callable[[Message], None] | None,
        outlet: MqttOutlet | None,
    ) -> None:
        self.identity, self._state, self._console, self.outlet = identity, state, console, outlet
        self.latest: dict[str, Any] = {}
        self.announced = Names()
        self._has_stale = bool(outlet and outlet.stale)

    @property
    def problem(self) -> str | None:
        """Why messages do not get through just now."""
        return self.outlet.problem if self.outlet else None

    @property
    def delivered(self) -> bool:
        return self.outlet is None or self.outlet.delivered

    def publish(self, topic: str, payload: dict[str, Any] | str) -> None:
        """Send a message under the node's prefix. A retained topic is sent only when it changes."""
        if topic not in RETAINED or payload != self.latest.get(topic):
            self.latest[topic] = payload
            self._send(Message(self.identity.prefix + topic, payload, retained=topic in RETAINED))

    def announce(self, names: Names) -> None:
        """Tell Home Assistant of the device and all that it can hear, if that has changed."""
        is_new, self.announced, state = names != self.announced, names, self._state
        if not (is_new and self.outlet and self.identity.discovery_prefix):
            return
        self._send(discovery(self.identity, names, before := state.announced))
        untaught = tuple(each for each in names.sounds if each not in names.taught_sounds)
        with suppress(StorageError):  # the journal reports a bad disk
            if new := [key for key in entity_keys(names) if key not in before]:
                state.announced = (*before, *new)
            if untaught != state.untaught_sounds:
                state.untaught_sounds = untaught

    def forget(self, erasure: Erasure) -> None:
        """Drop what is still held of forgotten history."""
        self.latest = {topic: each for topic, each in self.latest.items() if topic in RETAINED}

        def is_covered(event: dict[str, Any]) -> bool:
            kind = SOUND if SOUND in event else ACTIVITY
            epoch_s = datetime.fromisoformat(event["time"]).timestamp()
            return erasure.covers(event.get(kind), epoch_s, kind)

        if self.outlet:
            self.outlet.drop_events(is_covered)

    def follow_the_broker(self) -> None:
        """Save what the outlet has found out, and take a new id if another box has this one."""
        if (old := self.outlet) is None:
            return
        if self._has_stale and not old.stale:
            self._has_stale = False
            with suppress(StorageError):
                self._state.stale_topics = ()
        if old.displaced:
            old.close()
            self.identity = with_new_id(self.identity)
            log.warning("this home is a copy of another box's, and is now a device of its own")
            with suppress(StorageError):
                self._state.identity = self.identity
            self.outlet = MqttOutlet(old.broker, self.identity)
            self.outlet.on_command = old.on_command
            names, latest, self.announced, self.latest = self.announced, self.latest, Names(), {}
            self.announce(names)
            for topic in filter(latest.__contains__, RETAINED):
                self.publish(topic, latest[topic])

    def close(self) -> None:
        if self.outlet:
            self.outlet.close()

    def _send(self, message: Message) -> None:
        if self._console:
            self._console(message)
        if self.outlet:
            self.outlet.publish(message)
