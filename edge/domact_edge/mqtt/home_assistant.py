"""Describes the box to Home Assistant as one device, by MQTT discovery."""

import hashlib
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from domact_edge.control.requests import LONGEST_MINUTES, SHORTEST_MINUTES
from domact_edge.core.episodes import ACTIVITY, SOUND, Kind
from domact_edge.core.names import LONGEST, Names
from domact_edge.mqtt.messages import Message
from domact_edge.storage.state import Identity

LATE_S = 60  # an event that waited longer for the broker sets off no automation

Entity = dict[str, Any]


def discovery_topic(identity: Identity) -> str:
    return f"{identity.discovery_prefix}/device/domact_{identity.id}/config"


def _key(kind: Kind, name: str) -> str:
    """Return a hash of the name, which can be part of an id and does not give the name away."""
    return ("is_" if kind == ACTIVITY else "hears_") + hashlib.sha256(name.encode()).hexdigest()[
        :10
    ]


def _with_kinds(names: Names) -> list[tuple[Kind, str]]:
    return [(ACTIVITY, each) for each in names.activities] + [
        (SOUND, each) for each in names.sounds
    ]


def entity_keys(names: Names) -> list[str]:
    return [_key(kind, name) for kind, name in _with_kinds(names)]


def _title(kind: Kind, name: str) -> str:
    words = name.replace("_", " ")
    return words[0].upper() + words[1:] if kind == ACTIVITY else f"Sound: {words}"


def _literal(text: str) -> str:
    """Return a template string in which nothing of the user's text can act as template."""
    return (
        "'" + "".join(c if c.isascii() and c.isalnum() else f"\\U{ord(c):08x}" for c in text) + "'"
    )


def discovery(device: Identity, names: Names, announced: Iterable[str]) -> Message:
    """Return the discovery message. `announced` are the keys of all earlier names."""
    prefix, title = device.prefix, f"domact {device.room or ''}".strip()
    activities, online = list(names.activities), {"topic": prefix + "status"}

    def unless(topic: str, is_unknown: str) -> list[Entity]:
        template = "{{ 'offline' if " + is_unknown + " else 'online' }}"
        return [online, {"topic": prefix + topic, "value_template": template}]

    # Home Assistant drops an entity only when told to, so gone ones stay listed as gone.
    components: dict[str, Entity] = {
        key + ending: {"platform": "sensor" if ending else "binary_sensor"}
        for key in announced
        for ending in ("", "_today", "_last")
    }
    for entities, availability in (
        (_senses(activities), unless("state", "value_json.activity is none")),
        (_occupancy(), unless("state", "value_json.occupied is none")),
        (_sounds(names.sounds), unless("sounds", "none in value_json.values()")),
        (_today(names) | _unusual() | _status() | _controls(activities), [online]),
    ):
        for key, entity in entities.items():
            topics = {
                name: prefix + topic for name, topic in entity.items() if name.endswith("_topic")
            }
            components[key] = (
                entity
                | topics
                | {
                    "availability": availability,
                    "availability_mode": "all",
                    "unique_id": f"domact_{device.id}_{key}",
                    # Home Assistant makes a slug of this. Its own choice would name the room twice.
                    "default_entity_id": f"{entity['platform']}.{title} {entity['name']}",
                }
            )
    about = {"identifiers": [f"domact_{device.id}"], "name": title, "model": "domact"}
    if device.room:
        about["suggested_area"] = device.room
    origin = {"name": "domact", "sw_version": version("domact")}
    payload = {"device": about, "origin": origin, "components": components}
    return Message(discovery_topic(device), payload, retained=True)


def _reads(platform: str, name: str, topic: str, value: str, **more: Any) -> Entity:
    template = "{{ " + value + " }}"
    return {
        "platform": platform,
        "name": name,
        "state_topic": topic,
        "value_template": template,
        **more,
    }


def _on_off(value: str) -> str:
    return f"'ON' if {value} else 'OFF'"


def _binary(name: str, topic: str, source: str, test: str = "", **more: Any) -> Entity:
    """Return a binary sensor that is unknown while its source is null."""
    known = f"none if {source} is none else ({_on_off(source + test)})"
    return _reads("binary_sensor", name, topic, known, **more)


def _occupancy() -> dict[str, Entity]:
    return {
        "occupancy": _binary("Occupancy", "state", "value_json.occupied", device_class="occupancy")
    }


def _sounds(sounds: Iterable[str]) -> dict[str, Entity]:
    return {
        _key(SOUND, name): _binary(
            _title(SOUND, name), "sounds", f"value_json.get({_literal(name)})", device_class="sound"
        )
        for name in sounds
    }


def _today(names: Names) -> dict[str, Entity]:
    """Return each name's minutes today, and its last time."""
    entities = {}
    for kind, name in _with_kinds(names):
        group = "activities" if kind == ACTIVITY else "sounds"
        totals = f"value_json.{group}.get({_literal(name)}, {{}})"
        # A correction can lower the total, which `total_increasing` would take for a new day.
        entities[f"{_key(kind, name)}_today"] = _reads(
            "sensor",
            f"{_title(kind, name)} today",
            "today",
            f"{totals}.get('minutes')",
            device_class="duration",
            unit_of_measurement="min",
            state_class="total",
            last_reset_value_template="{{ value_json.since }}",
            suggested_display_precision=0,
        )
        entities[f"{_key(kind, name)}_last"] = _reads(
            "sensor",
            f"{_title(kind, name)} last heard",
            "today",
            f"{totals}.get('last')",
            device_class="timestamp",
        )
    return entities


def _unusual() -> dict[str, Entity]:
    """Return the entities that are unknown until the home has two weeks of history."""
    words = "value_json.unusual | map(attribute='text') | join(' ')"
    return {
        "unusual": _binary("Unusual day", "today", "value_json.unusual", device_class="problem"),
        "unusual_text": _reads(
            "sensor",
            "What is unusual",
            "today",
            f"none if value_json.unusual is none else ({words})[:255] or 'Nothing'",
        ),
    }


def _senses(activities: list[str]) -> dict[str, Entity]:
    """Return the entities that are unavailable while domact knows of no activity."""
    restless = {"entity_category": "diagnostic", "enabled_by_default": False}
    percent = "(value_json.confidence * 100) | round if value_json.confidence is number else none"
    return {
        "activity": _reads(
            "sensor",
            "Activity",
            "state",
            "value_json.activity",
            device_class="enum",
            options=activities,
        ),
        **{
            _key(ACTIVITY, name): _binary(
                _title(ACTIVITY, name), "state", "value_json.activity", f" == {_literal(name)}"
            )
            for name in activities
        },
        "cluster": _reads(
            "sensor", "Cluster", "state", "value_json.cluster_name or value_json.cluster"
        ),
        "confidence": _reads(
            "sensor", "Confidence", "state", percent, unit_of_measurement="%", **restless
        ),
        "level": _reads(
            "sensor",
            "Level",
            "window",
            "value_json.level_dbfs",
            unit_of_measurement="dBFS",
            **restless,
        ),
        "direction": _reads(
            "sensor",
            "Direction",
            "window",
            "value_json.direction_deg",
            unit_of_measurement="°",
            **restless,
        ),
    }


def _status() -> dict[str, Entity]:
    return {
        "event": _reads(
            "event",
            "Event",
            "event",
            f"value if value_json.age_s <= {LATE_S} else ''",
            event_types=[
                "activity_started",
                "activity_ended",
                "sound_started",
                "sound_ended",
                "cluster_changed",
            ],
        ),
        "microphone": _reads(
            "sensor",
            "Microphone",
            "health",
            "value_json.microphone",
            device_class="enum",
            options=["ok", "muted", "fault"],
            json_attributes_topic="health",
            json_attributes_template="{{ {'reason': value_json.reason, "
            "'channels': value_json.channels, 'notice': value_json.notice} | tojson }}",
            entity_category="diagnostic",
        ),
        "moved": _reads(
            "binary_sensor",
            "Array moved",
            "health",
            _on_off("value_json.array_moved"),
            device_class="problem",
            entity_category="diagnostic",
        ),
        "recording": _reads(
            "binary_sensor", "Recording audio", "health", _on_off("value_json.recording")
        ),
        "teaching": _reads("binary_sensor", "Teaching", "teaching", _on_off("value_json.learning")),
        "result": _reads("sensor", "Last result", "teaching", "value_json.result[:255]"),
    }


def _controls(activities: list[str]) -> dict[str, Entity]:
    def button(name: str, command: str, payload: str) -> Entity:
        return {
            "platform": "button",
            "name": name,
            "command_topic": command,
            "payload_press": payload,
        }

    def field(platform: str, name: str, key: str, shown: str, sent: str, **more: Any) -> Entity:
        template = "{{ {'action': 'choose', '" + key + "': " + sent + "} | tojson }}"
        command = {"command_topic": "set/teach", "command_template": template}
        return _reads(platform, name, "teaching", shown, **command, **more)

    listed = "value_json.activity if value_json.known else none"
    typed = "'' if value_json.known else value_json.activity or ''"
    return {
        "mute": _reads(
            "switch",
            "Mute",
            "health",
            _on_off("value_json.microphone == 'muted'"),
            command_topic="set/mute",
        ),
        "name": _reads(
            "text",
            "Name this cluster",
            "state",
            "value_json.cluster_name or ''",
            command_topic="set/name",
            command_template="{{ {'name': value} | tojson }}",
            max=LONGEST,
        ),
        "discover": button("Discover clusters", "set/discover", "start"),
        "teach_activity": field(
            "select", "Teach activity", "activity", listed, "value", options=activities
        ),
        "teach_new": field("text", "Teach new activity", "activity", typed, "value", max=LONGEST),
        "teach_sound": field(
            "text", "Teach sound", "sound", "value_json.sound or ''", "value", max=LONGEST
        ),
        "teach_minutes": field(
            "number",
            "Teach minutes",
            "minutes",
            "value_json.minutes",
            "value",
            min=SHORTEST_MINUTES,
            step=0.25,
            max=LONGEST_MINUTES,
            mode="box",
            unit_of_measurement="min",
        ),
        "teach_occupied": field(
            "switch",
            "Teach means occupied",
            "occupied",
            _on_off("value_json.occupied"),
            "value == 'ON'",
        ),
        "teach_start": button("Teach start", "set/teach", "start"),
        "teach_last": button("Teach the last minutes", "set/teach", "last"),
        "teach_stop": button("Teach stop", "set/teach", "stop"),
        "teach_undo": button("Teach undo", "set/teach", "undo"),
    }
