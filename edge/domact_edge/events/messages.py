"""The topics, and what takes messages to them."""

import json
import re
from dataclasses import dataclass
from typing import Any

from domact_edge.core.errors import DomactError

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


class Outlet:
    problem: str | None = None
    """Why messages do not get through just now."""

    @property
    def delivered(self) -> bool:
        """Whether every event so far has arrived."""
        return True

    def publish(self, message: Message) -> None:
        """Never blocks on the network."""
        raise NotImplementedError

    def close(self) -> None:
        """Send what is left, but do not wait long."""


def node_prefix(node: str) -> str:
    return f"domact/{topic_level(node, '--node')}/"


def topic_level(name: str, option: str) -> str:
    """The name, if it can stand in a topic as plain text."""
    if not TOPIC_LEVEL.fullmatch(name):
        raise DomactError(
            f"{name!r} cannot be part of a topic; give {option} up to 64 letters, digits, spaces, "
            "dots, dashes and underscores"
        )
    return name
