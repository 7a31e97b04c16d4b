"""Talks to the broker for a command, while no daemon does."""

from collections.abc import Iterable

from domact_edge.core.errors import DomactError
from domact_edge.mqtt.broker import Broker
from domact_edge.mqtt.connection import connect
from domact_edge.mqtt.home_assistant import discovery
from domact_edge.mqtt.identity import fingerprint
from domact_edge.mqtt.messages import RETAINED, Message
from domact_edge.pipeline.learner import Learner
from domact_edge.storage.state import Identity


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


def withdraw_forgotten(broker: Broker, learner: Learner) -> None:
    """Clear the retained topics that hold names and times, and announce only what the home has."""
    home, identity = learner.home, learner.home.state.identity
    assert identity is not None
    if identity.box != fingerprint(home.folder):  # a copy must not speak for its original
        return
    topics = (identity.prefix + topic for topic in RETAINED if topic != "status")
    messages = [Message(topic, "", retained=True) for topic in topics]
    if identity.discovery_prefix:
        activities = list(home.lessons.activities(learner.labels_or_standard))
        messages.append(discovery(identity, activities, home.state.announced))
    send_retained(broker, messages)
