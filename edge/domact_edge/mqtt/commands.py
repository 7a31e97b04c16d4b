"""Turns the commands under `set/` into requests. None can record, or erase more than a lesson."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, TypeVar

import msgspec

from domact_edge.control import requests
from domact_edge.core.errors import DomactError
from domact_edge.core.names import Names, activity_name, similar_name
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
    sound: str | None = None
    minutes: float | None = None
    occupied: bool | None = None
    new: bool = False


class NamePayload(Payload):
    name: str | None = None
    cluster: int | None = None
    occupied: bool | None = None
    new: bool = False


class DiscoverPayload(Payload):
    clusters: int | None = None


Parsed = TypeVar("Parsed", bound=Payload)


@dataclass
class TeachingForm:
    """What Home Assistant's controls have chosen, for when Start is pressed."""

    activity: str | None = None
    sound: str | None = None
    """Whichever of the two was chosen last is set."""
    minutes: float = 2
    occupied: bool | None = None
    """None leaves a known name as it is. A new activity is then occupied, and a new sound not."""
    doubted: str | None = None
    """A new name that was refused as close to a known one. Sending it again confirms it."""

    def confirm_if_close(self, name: str, known: Collection[str], is_confirmed: bool) -> None:
        """Refuse a new name that is close to a known one, the first time that it is sent."""
        doubted, self.doubted = self.doubted, None
        if not is_confirmed and name != doubted and (similar := similar_name(name, known)):
            self.doubted = name
            raise DomactError(
                f"did you mean {similar}? Choose that, or ask again to make a new one of this name"
            )


def to_request(
    command: str, payload: bytes, form: TeachingForm, names: Names, heard: int | None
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
        return _teach(_parse(TeachPayload, text, **plain), form, names)
    if command == "mute":
        if (muted := _parse(MutePayload, text, muted=SWITCH.get(word)).muted) is None:
            raise DomactError("send ON or OFF")
        return requests.Mute(muted, remote=True)
    if command == "name":
        named = _parse(NamePayload, text, name=text or None)  # empty only clears a retained one
        cluster = heard if named.cluster is None else named.cluster
        if named.name is None or cluster is None:
            raise DomactError('send {"cluster": ID, "name": NAME}, or a name while one is heard')
        form.confirm_if_close(named.name, names.activities, named.new)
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


def _teach(sent: TeachPayload, form: TeachingForm, names: Names) -> requests.Request | None:
    if sent.action in ("stop", "undo"):
        return requests.StopLesson() if sent.action == "stop" else requests.Undo()
    requests.check_minutes(minutes := form.minutes if sent.minutes is None else sent.minutes)
    activity, sound = form.activity, form.sound
    occupied = form.occupied if sent.occupied is None else sent.occupied
    if sent.activity is not None and sent.sound is not None:
        raise DomactError("give an activity or a sound, not both")
    if sent.activity is not None:
        activity, sound = activity_name(sent.activity, names.activities), None
        occupied = sent.occupied
    if sent.sound is not None:
        activity, sound = None, activity_name(sent.sound, names.sounds, "a sound")
        occupied = sent.occupied
    if sent.action == "choose":
        form.activity, form.sound, form.minutes, form.occupied = activity, sound, minutes, occupied
        return None
    is_live = sent.action == "start"
    if sound is not None:
        form.confirm_if_close(sound, names.sounds, sent.new)
        of_sound = requests.StartSoundLesson if is_live else requests.TeachRecentSound
        return of_sound(sound, minutes, occupied)
    if activity is None:
        raise DomactError("choose or type an activity or a sound first")
    form.confirm_if_close(activity, names.activities, sent.new)
    return (requests.StartLesson if is_live else requests.TeachRecent)(activity, minutes, occupied)
