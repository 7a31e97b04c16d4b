"""Prints the daemon's messages on stdout."""

import json
from datetime import datetime

from domact_edge.mqtt.messages import Message

EVENTS = {
    "activity_started": "{activity} started",
    "activity_ended": "{activity} ended after {duration_s:.0f} s ({reason})",
    "sound_started": "sound {sound} started",
    "sound_ended": "sound {sound} ended after {duration_s:.0f} s ({reason})",
    "cluster_changed": "now in cluster {cluster}",
}


def print_json(message: Message) -> None:
    print(json.dumps({"topic": message.topic, "payload": message.payload}), flush=True)


def print_event(message: Message) -> None:
    """Print an event for people, and nothing for any other message."""
    if message.kind == "event" and isinstance(event := message.payload, dict):
        time = datetime.fromisoformat(event["time"]).astimezone()
        print(f"{time:%H:%M:%S}  {EVENTS[event['event_type']].format(**event)}", flush=True)
