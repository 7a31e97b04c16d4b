"""Turns the commands under `set/` into requests. None can record, or erase more than a lesson."""

from dataclasses import dataclass
from typing import Literal, TypeVar

import msgspec

from domact_edge.control import requests
from domact_edge.core.errors import DomactError
from domact_edge.core.names import activity_name
from domact_edge.core.validation import explain

LONGEST_PAYLOAD_BYTES = 1_024
COMMANDS = ("mute", "teach", "name", "discover")
SWITCH = {"on": True, "true": True, "1": True, "off": False, "false": False, "0": False}
BUTTONS = ("start", "last", "stop", "undo")


class Payload(msgspec.Struct, forbid_unknown_fields=True):
    pass


class MutePayload(Payload):
    muted: bool | None = None


class TeachPayload(Payload):
    action: Literal["choose", "start", "last", "stop", "undo"] = "start"
    activity: str | None = None
    minutes: float | None = None
    occupied: bool | None = None


class NamePayload(Payload):
    name: str | None = None
    cluster: int | None = None
    occupied: bool | None = None


class DiscoverPayload(Payload):
    clusters: int | None = None


Parsed = TypeVar("Parsed", bound=Payload)


@dataclass
class TeachingForm:
    """What Home Assistant's controls have chosen, for when Start is pressed."""

    activity: str | None = None
    minutes: float = 2
    occupied: bool | None = None
    """None leaves a known activity as it is, and makes a new one occupied."""


def to_request(
    command: str, payload: bytes, form: TeachingForm, activities: list[str], heard: int | None
) -> requests.Request | None:
    """Return a command's request, or None if it only fills in the form. `heard` is a cluster."""
    if len(payload) > LONGEST_PAYLOAD_BYTES:
        raise DomactError(f"the payload is over {LONGEST_PAYLOAD_BYTES} bytes; send a shorter one")
    try:
        text = payload.decode().strip()
    except ValueError as error:
        raise DomactError("the payload is not UTF-8 text; send text or a JSON object") from error
    word = text.lower()
    if command == "teach":
        plain = {"action": word} if word in BUTTONS else {"activity": text}
        return _teach(_parse(TeachPayload, text, **plain), form, activities)
    if command == "mute":
        if (muted := _parse(MutePayload, text, muted=SWITCH.get(word)).muted) is None:
            raise DomactError("send ON or OFF")
        return requests.Mute(muted, remote=True)
    if command == "name":
        named = _parse(NamePayload, text, name=text or None)  # empty only clears a retained one
        cluster = heard if named.cluster is None else named.cluster
        if named.name is None or cluster is None:
            raise DomactError('send {"cluster": ID, "name": NAME}, or a name while one is heard')
        return requests.NameCluster(cluster, named.name, named.occupied)
    if command == "discover":
        count = int(text) if text.isdecimal() else None
        return requests.Discover(_parse(DiscoverPayload, text, clusters=count).clusters)
    raise DomactError(f"no such command; use set/{', set/'.join(COMMANDS)}")


def _parse(kind: type[Parsed], text: str, **if_plain: object) -> Parsed:
    """Decode a JSON object. Any other text stands for the fields in `if_plain`."""
    try:
        return msgspec.json.decode(text, type=kind) if text.startswith("{") else kind(**if_plain)
    except msgspec.DecodeError as error:
        fields = ", ".join(kind.__struct_fields__)
        raise DomactError(f"cannot use that: {explain(error)}; it takes {fields}") from error


def _teach(sent: TeachPayload, form: TeachingForm, known: list[str]) -> requests.Request | None:
    if sent.action in ("stop", "undo"):
        return requests.StopLesson() if sent.action == "stop" else requests.Undo()
    requests.check_minutes(minutes := form.minutes if sent.minutes is None else sent.minutes)
    activity, occupied = form.activity, form.occupied if sent.occupied is None else sent.occupied
    if sent.activity is not None:
        activity, occupied = activity_name(sent.activity, known), sent.occupied
    if sent.action == "choose":
        form.activity, form.minutes, form.occupied = activity, minutes, occupied
        return None
    if activity is None:
        raise DomactError("choose or type an activity first")
    kind = requests.StartLesson if sent.action == "start" else requests.TeachRecent
    return kind(activity, minutes, occupied)
