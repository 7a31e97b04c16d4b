"""Talks to the broker for a command, while no daemon does."""

from collections.abc import Iterable
from pathlib import Path

from domact_edge.core.errors import DomactError
from domact_edge.core.names import Names
from domact_edge.mqtt.broker import Broker, parse_broker
from domact_edge.mqtt.connection import connect
from domact_edge.mqtt.home_assistant import discovery
from domact_edge.mqtt.identity import fingerprint
from domact_edge.mqtt.messages import RETAINED, Message
from domact_edge.pipeline.learner import Learner
from domact_edge.storage.state import Identity

LOGIN_FILES = "mqtt_password_file", "mqtt_ca"


def try_broker(broker: Broker, identity: Identity | None = None) -> None:
    """Log in. With an identity, also send empty messages that its access list must allow."""
    connection, problem = connect(broker), None
    if identity:
        connection.subscribe(topic := identity.prefix + "claim")
        if identity.discovery_prefix:  # an empty one on the real topic would remove the device
            connection.send(Message(f"{identity.discovery_prefix}/device/domact_check/config", ""))
        problem = connection.verify(Message(topic, ""))
    connection.end()
    if problem:
        raise DomactError(problem)


def send_retained(broker: Broker, messages: Iterable[Message]) -> None:
    connection = connect(broker)
    for message in messages:
        connection.send(message)
    if not connection.finish():
        raise DomactError(f"the broker at {broker} did not confirm; try again")
    if refusal := connection.refusal():
        raise DomactError(refusal)


def withdraw_forgotten(learner: Learner, settings: dict[str, str]) -> None:
    """Clear the retained topics that hold names and times, and announce only what the home has.

    It goes to the broker that the home last used, with the settings' login if they name that one.
    """
    home, identity, get = learner.home, learner.home.state.identity, settings.get
    if not (identity and identity.broker) or identity.box != fingerprint(home.folder):
        return  # a copy must not speak for its original
    files = (Path(settings[key]) if key in settings else None for key in LOGIN_FILES)
    broker = parse_broker(
        get("mqtt", identity.broker), get("mqtt_user"), get("mqtt_password"), *files
    )
    broker = broker if broker and broker.url == identity.broker else parse_broker(identity.broker)
    assert broker is not None
    topics = (identity.prefix + topic for topic in RETAINED if topic != "status")
    messages = [Message(topic, "", retained=True) for topic in topics]
    if identity.discovery_prefix:
        activities = tuple(home.lessons.activities(learner.labels_or_standard))
        sounds = tuple(dict.fromkeys([*home.state.untaught_sounds, *home.sound_lessons.sounds()]))
        messages.append(discovery(identity, Names(activities, sounds), home.state.announced))
    send_retained(broker, messages)
