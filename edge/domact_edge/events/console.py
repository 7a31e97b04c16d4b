"""Messages on stdout."""

import json
from datetime import datetime

from domact_edge.events.messages import Message, Outlet


class JsonLines(Outlet):
    def publish(self, message: Message) -> None:
        line = {"topic": message.topic, "payload": message.payload}
        print(json.dumps(line), flush=True)


class EventLines(Outlet):
    """The events alone, for people."""

    def publish(self, message: Message) -> None:
        event = message.payload
        if message.kind != "event" or isinstance(event, str):
            return
        if event["event_type"] == "activity_started":
            text = f"{event['activity']} started"
        elif event["event_type"] == "activity_ended":
            text = (
                f"{event['activity']} ended after {event['duration_s']:.0f} s ({event['reason']})"
            )
        else:
            text = f"now in cluster {event['cluster']}"
        print(f"{datetime.fromisoformat(event['time']).astimezone():%H:%M:%S}  {text}", flush=True)
