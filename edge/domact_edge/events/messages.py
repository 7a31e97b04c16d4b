"""The topics, and what takes messages to them."""

import json
import re
from dataclasses import dataclass
from typing import Any, Protocol

from domact_edge.errors import DomactError

RETAINED = {"status", "state", "health"}
NODE_NAME = re.compile(r"[\w.-][\w. -]{0,63}")


@dataclass(frozen=True)
class Message:
    topic: str
    """Under `domact/NODE/`."""
    payload: dict[str, Any] | str

    @property
    def text(self) -> str:
        payload = self.payload
        return payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False)


class Outlet(Protocol):
    def publish(self, message: Message) -> None:
        """Never blocks on the network."""

    def close(self) -> None: ...


def topic_prefix(node: str) -> str:
    if not NODE_NAME.fullmatch(node):
        raise DomactError(
            f"the node name {node!r} cannot be part of a topic; use up to 64 letters, digits, "
            "spaces, dots, dashes and underscores"
        )
    return f"domact/{node}/"
