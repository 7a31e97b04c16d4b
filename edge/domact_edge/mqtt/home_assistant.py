"""Describes the box to Home Assistant as one device, by MQTT discovery."""

import hashlib
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from domact_edge.control.requests import LONGEST_MINUTES, SHORTEST_MINUTES
from domact_edge.core.names import LONGEST
from domact_edge.mqtt.messages import Message
from domact_edge.storage.state import Identity

LATE_S = 60  # an event that waited longer for the broker sets off no automation

Entity = dict[str, Any]


def discovery_topic(identity: Identity) -> str:
    return f"{identity.discovery_prefix}/device/domact_{identity.id}/config"


def activity_key(activity: str) -> str:
    """Return a hash of the name, which can be part of an id and does not give the name away."""
    return "is_" + hashlib.sha256(activity.encode()).hexdigest()[:10]


def _literal(text: str) -> str:
    """Return a template string in which nothing of the user's text can act as template."""
    return (
        "'" + "".join(c if c.isascii() and c.isalnum() else f"\\U{ord(c):08x}" for c in text) + "'"
    )


def discovery(device: Identity, activities: list[str], announced: Iterable[str]) -> Message:
    """Return the discovery message. `announced` are the keys of all earlier activities."""
    prefix, title = device.prefix, f"domact {device.room or ''}".strip()
    online = {"topic": prefix + "status"}
    hearing = {
        "topic": prefix + "state",
        "value_template": "{{ 'offline' if value_json.activity is none else 'online' }}",
    }
    # Home Assistant drops an entity only when told to, so gone ones stay listed as gone.
    components: dict[str, Entity] = {key: {"platform": "binary_sensor"} for key in announced}
    for entities, availability in (
        (_senses(activities), [online, hearing]),
        (_status() | _controls(activities), [online]),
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


def _senses(activities: list[str]) -> dict[str, Entity]:
    """Return the entities that are unavailable while domact cannot hear."""

    def binary(name: str, value: str, **more: Any) -> Entity:
        known = f"none if value_json.activity is none else ({_on_off(value)})"
        return _reads("binary_sensor", name, "state", known, **more)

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
        "occupancy": binary("Occupancy", "value_json.occupied", device_class="occupancy"),
        **{
            activity_key(name): binary(
                name[0].upper() + name[1:].replace("_", " "),
                f"value_json.activity == {_literal(name)}",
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
            event_types=["activity_started", "activity_ended", "cluster_changed"],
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
