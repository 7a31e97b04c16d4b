"""Decides who a home is at the broker, so that a copy never takes its original's device."""

import hashlib
import secrets
import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from domact_edge.config import discovery_prefix
from domact_edge.core.errors import DomactError
from domact_edge.mqtt.home_assistant import discovery_topic
from domact_edge.mqtt.messages import RETAINED, topic_level
from domact_edge.storage.home import Home
from domact_edge.storage.state import Identity

SERIAL_NUMBER = Path("/proc/device-tree/serial-number")


def fingerprint(folder: Path | None) -> str:
    """Return a hash of the board and the home's folder. A copy of either gets another."""
    files = [Path("/etc/machine-id"), SERIAL_NUMBER]
    if not SERIAL_NUMBER.exists():  # a PC or a virtual machine has its network card to go by
        files += sorted(
            card.with_name("address") for card in Path("/sys/class/net").glob("e*/device")
        )
    parts = [str(folder.stat().st_ino if folder and folder.exists() else 0).encode()]
    for file in files:
        with suppress(OSError):
            parts.append(file.read_bytes())
    return hashlib.sha256(b" ".join(parts)).hexdigest()[:16]


def settle(saved: Identity | None, wanted: Identity) -> tuple[Identity, list[str]]:
    """Return the identity for these settings, and the retained topics that the last ones leave.

    On another box with the same node and room, a home is taken to be a restored backup, and keeps
    its id. If the original then turns up, their claims settle it.
    """
    copied = saved is not None and saved.box not in ("", wanted.box)
    if saved is None or (copied and (saved.node, saved.room) != (wanted.node, wanted.room)):
        return with_new_id(wanted), []
    seniority = (
        saved.seniority if saved.box == wanted.box else (saved.seniority[0] + copied, time.time())
    )
    identity = replace(wanted, id=saved.id, seniority=seniority)
    left = retained_topics(saved) if saved.broker == wanted.broker and not copied else []
    return identity, [topic for topic in left if topic not in retained_topics(identity)]


def with_new_id(identity: Identity) -> Identity:
    return replace(identity, id=secrets.token_hex(4), seniority=(0, time.time()))


def with_saved_id(names: Identity, folder: Path) -> Identity:
    """Return the names with the id that the home in a folder has, if it has one."""
    with suppress(DomactError), closing(Home(folder)) as home:
        if saved := home.state.identity:
            return replace(names, id=saved.id)
    return with_new_id(names)


def names_from(node: object, room: str | None, home_assistant: object) -> Identity:
    """Return the identity that the settings ask for, with no id yet."""
    prefix = discovery_prefix(home_assistant)
    return Identity(
        "",
        node=None if node is None else topic_level(str(node), "--node"),
        room=room,
        discovery_prefix=None if prefix is None else topic_level(prefix, "--home-assistant"),
    )


def retained_topics(identity: Identity) -> list[str]:
    own = [identity.prefix + topic for topic in RETAINED]
    return [discovery_topic(identity), *own] if identity.discovery_prefix else own
