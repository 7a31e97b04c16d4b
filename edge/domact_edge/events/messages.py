"""The topics, and what takes messages to them."""

import json
import re
from dataclasses import dataclass
from typing import Any, Protocol

from domact_edge.errors import DomactError

RETAINED = {"status", "state", "health", "teaching"}
TOPIC_LEVEL = re.compile(r"[\w.-][\w. -]{0,63}")


@dataclass(frozen=True)
class Message:
    topic: str
    payload: dict[str, Any] | str
    retained: bool = False

    @property
    def kind(self) -> str:
        return self.topic.rpartition("/")[2]

    @property
    def text(self) -> str:
        payload = self.payload
        return payload if isinstance(payload, str) else json.dumps(payload)


class Outlet(Protocol):
    def publish(self, message: Message) -> None:
        """Never blocks on the network."""

    def close(self) -> None: ...


def topic_level(name: str, option: str) -> str:
    """The name, if it can stand in a topic as plain text."""
    if not TOPIC_LEVEL.fullmatch(name):
        raise DomactError(
            f"{name!r} cannot be part of a topic; give {option} up to 64 letters, digits, spaces, "
            "dots, dashes and underscores"
        )
    return name
