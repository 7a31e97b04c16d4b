"""The commands under `set/`, as requests. None of them can record, or erase more than a lesson."""

import json
from dataclasses import dataclass
from typing import Any

from domact_edge.control.live_desk import LONGEST_MINUTES, SHORTEST_MINUTES
from domact_edge.core.errors import DomactError
from domact_edge.core.names import activity_name
from domact_edge.home.clustering import MOST_ASKED

LONGEST_PAYLOAD_BYTES = 1_024
SWITCH = {"on": True, "true": True, "1": True, "off": False, "false": False, "0": False}
FIELDS: dict[str, dict[str, type]] = {
    "mute": {"muted": bool},
    "teach": {"action": str, "activity": str, "minutes": float, "occupied": bool},
    "name": {"cluster": int, "name": str, "occupied": bool},
    "discover": {"clusters": int},
}
TEACH_ACTIONS = {
    "start": "teach",
    "last": "teach_recent",
    "stop": "stop_teaching",
    "undo": "forget_lesson",
}


@dataclass
class TeachingForm:
    """What Home Assistant's controls have chosen, for when Start is pressed."""

    activity: str | None = None
    minutes: float = 2
    occupied: bool | None = None
    """None leaves a known activity as it is, and makes a new one occupied."""


def to_request(
    command: str, payload: bytes, form: TeachingForm, activities: list[str], cluster: int | None
) -> dict[str, Any] | None:
    """`cluster` is the one heard now. None if the command only filled in the form."""
    if command not in FIELDS:
        raise DomactError(f"no such command; use set/{', set/'.join(FIELDS)}")
    fields = _parse(command, payload)
    if command == "teach":
        return _teach(fields, form, activities)
    if command == "mute":
        if "muted" not in fields:
            raise DomactError("send ON or OFF")
        return {"op": "mute", "remote": True, **fields}
    if command == "name":
        if "name" not in fields or fields.setdefault("cluster", cluster) is None:
            raise DomactError('send {"cluster": ID, "name": NAME}, or a name while one is heard')
        return {"op": "name", **fields}
    if not 2 <= fields.get("clusters", 2) <= MOST_ASKED:
        raise DomactError(f"ask for 2 to {MOST_ASKED} clusters, or leave the number out")
    return {"op": "discover", **fields}


def _parse(command: str, payload: bytes) -> dict[str, Any]:
    if len(payload) > LONGEST_PAYLOAD_BYTES:
        raise DomactError(f"the payload is over {LONGEST_PAYLOAD_BYTES} bytes; send a shorter one")
    try:
        text = payload.decode().strip()
        if not text.startswith("{"):
            return _plain(command, text)
        fields: dict[str, Any] = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DomactError("the payload is neither UTF-8 text nor a JSON object") from error
    kinds = FIELDS[command]
    for key, value in fields.items():
        if type(value) is not kinds.get(key) and (type(value), kinds.get(key)) != (int, float):
            takes = ", ".join(f"{name} ({kind.__name__})" for name, kind in kinds.items())
            raise DomactError(f"cannot use {key!r}; set/{command} takes {takes}")
    return fields


def _plain(command: str, text: str) -> dict[str, Any]:
    word = text.lower()
    if command == "mute":
        return {"muted": SWITCH[word]} if word in SWITCH else {}
    if command == "teach":
        return {"action": word} if word in TEACH_ACTIONS else {"activity": text}
    if command == "name":
        return {"name": text} if text else {}  # an empty payload only clears a retained message
    return {"clusters": int(text)} if text.isdecimal() else {}


def _teach(
    fields: dict[str, Any], form: TeachingForm, activities: list[str]
) -> dict[str, Any] | None:
    action = fields.pop("action", "start")
    if "activity" in fields:
        fields["activity"] = activity_name(fields["activity"], activities)
    if not SHORTEST_MINUTES <= fields.get("minutes", 1) <= LONGEST_MINUTES:
        raise DomactError(f"give {SHORTEST_MINUTES} to {LONGEST_MINUTES} minutes")
    if action == "choose":
        vars(form).update({"occupied": None} if "activity" in fields else {}, **fields)
        return None
    if action not in TEACH_ACTIONS:
        raise DomactError(f"no such action; use choose, {', '.join(TEACH_ACTIONS)}")
    if action in ("stop", "undo"):
        return {"op": TEACH_ACTIONS[action]}
    chosen = {"minutes": form.minutes} if "activity" in fields else vars(form)
    if (request := {**chosen, **fields})["activity"] is None:
        raise DomactError("choose or type an activity first")
    return {"op": TEACH_ACTIONS[action], **request}
