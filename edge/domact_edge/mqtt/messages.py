"""Defines a message, and checks the names that go into topics."""

import json
import re
from dataclasses import dataclass
from typing import Any

from domact_edge.core.errors import DomactError

RETAINED = ("state", "sounds", "today", "health", "teaching", "status")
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


def topic_level(name: str, option: str) -> str:
    """Return the name, if it can stand in a topic as plain text."""
    if not TOPIC_LEVEL.fullmatch(name):
        raise DomactError(
            f"{name!r} cannot be part of a topic; give {option} up to 64 letters, digits, spaces, "
            "dots, dashes and underscores"
        )
    return name
