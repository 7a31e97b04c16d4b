"""Holds one connection to the broker. It is never reopened: paho would reorder events."""

import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from domact_edge.core.errors import DomactError
from domact_edge.mqtt.broker import Broker
from domact_edge.mqtt.messages import Message

KEEPALIVE_S = 30
IDLE_S = 11.0  # a ping is late by this much at most, and brokers allow half of KEEPALIVE_S
ANSWER_LIMIT_S = 10.0
ECHO_LIMIT_S = 3.0
IN_FLIGHT = 10  # under MQTT 5, some brokers hang up on more


class _NotUnderstood(DomactError):
    """The broker may speak only an older version of MQTT."""


class _IdleClient(Client):
    """Sleeps between messages. paho's own thread wakes every second, only to look at the clock."""

    def loop_forever(
        self, timeout: float = IDLE_S, retry_first_connection: bool = False
    ) -> MQTTErrorCode:
        return super().loop_forever(timeout, retry_first_connection)


def connect(broker: Broker, client_id: str = "", will_topic: str | None = None) -> "Connection":
    """Connect, or raise an error that says why not. Only MQTT 5 reports a refused message."""
    try:
        return Connection(broker, MQTTProtocolVersion.MQTTv5, client_id, will_topic)
    except _NotUnderstood:
        return Connection(broker, MQTTProtocolVersion.MQTTv311, client_id, will_topic)


class Connection:
    def __init__(
        self, broker: Broker, version: MQTTProtocolVersion, client_id: str, will_topic: str | None
    ) -> None:
        self._broker = broker
        self._answered, self.lost = threading.Event(), threading.Event()
        self.failure = DomactError(f"the broker at {broker} does not answer; check the address")
        """Why it could not connect, or why it was lost."""
        self._connected = False
        self._echoes: dict[tuple[str, str], threading.Event] = {}
        self._last_sent: MQTTMessageInfo | None = None
        self._confirmable: dict[str, MQTTMessageInfo] = {}
        self._refusals: dict[int, ReasonCode] = {}
        self.on_message: Callable[[MQTTMessage], None] = lambda _message: None
        client = self._client = _IdleClient(
            CallbackAPIVersion.VERSION2, client_id, protocol=version, reconnect_on_failure=False
        )
        client.max_inflight_messages_set(IN_FLIGHT)
        if will_topic:
            client.will_set(will_topic, "offline", qos=1, retain=True)
        if broker.user:
            client.username_pw_set(broker.user, broker.password)
        if broker.tls:
            client.tls_set_context(broker.tls)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_publish, client.on_message = self._on_publish, self._on_message
        self._reach()
        client.loop_start()
        if not (self._answered.wait(ANSWER_LIMIT_S) and self._connected):
            failure = self.failure
            self.end()
            raise failure

    def subscribe(self, topic: str) -> None:
        self._client.subscribe(topic)

    def send(self, message: Message) -> MQTTMessageInfo:
        """Queue a message. It asks to be acknowledged until its topic is known to be allowed."""
        last, on_topic = self._last_sent, self._confirmable.get(message.topic)
        allowed = on_topic and acknowledged(on_topic) and on_topic.mid not in self._refusals
        # Without one it would overtake those that wait their turn, which only a window may.
        in_order = message.kind == "window" or not last or acknowledged(last)
        qos = int(not (allowed and in_order) or message.kind in ("event", "status", "config"))
        sent = self._client.publish(message.topic, message.text, qos, message.retained)
        if qos:
            self._last_sent = self._confirmable[message.topic] = sent
        return sent

    def refusal(self, ignoring: tuple[str, ...] = ()) -> str | None:
        """Return why the broker refused the latest message on some topic, if it did."""
        for topic, sent in list(self._confirmable.items()):
            if topic not in ignoring and (reason := self._refusals.get(sent.mid)) is not None:
                return self._denied(f"refuses messages on {topic} ({reason})", topic)
        return None

    def verify(self, probe: Message, ignoring: tuple[str, ...] = ()) -> str | None:
        """Send a probe on a subscribed topic, and return what is wrong with the access list."""
        echo = self._echoes[probe.topic, probe.text] = threading.Event()
        self.send(probe)
        self._flush(ANSWER_LIMIT_S)
        if (refusal := self.refusal(ignoring)) or echo.wait(ECHO_LIMIT_S):
            return refusal
        return self._denied(f"does not pass on messages on {probe.topic}", probe.topic)

    def finish(self, limit_s: float = ANSWER_LIMIT_S) -> bool:
        """Return whether all got through. If not, it is left to drop, which sends the will."""
        if flushed := self._flush(limit_s):
            self.end()
        return flushed

    def end(self) -> None:
        self._client.disconnect()
        with suppress(AttributeError):  # paho forgets its thread when that ends, even as we join it
            self._client.loop_stop()

    def _flush(self, limit_s: float) -> bool:
        if (last := self._last_sent) is None:
            return True
        with suppress(RuntimeError):  # the connection was lost first
            last.wait_for_publish(limit_s)
        return acknowledged(last)

    def _denied(self, what: str, topic: str) -> str:
        root, level = topic.split("/")[:2]
        rule = (
            f"write {root}/device/+/config"
            if topic.endswith("/config")
            else f"readwrite {root}/{level}/#"
        )
        return f"the broker at {self._broker} {what}; add `topic {rule}` to its access list"

    def _reach(self) -> None:
        broker = self._broker
        try:
            self._client.connect(broker.host, broker.port, KEEPALIVE_S)
        except ssl.SSLCertVerificationError as error:
            raise DomactError(
                f"cannot trust the broker at {broker}: {error.verify_message}; use the name on its "
                "certificate, and give a private authority with --mqtt-ca"
            ) from error
        except OSError as error:
            raise DomactError(
                f"cannot reach the broker at {broker}: {error.strerror or error}; start it, or "
                "check --mqtt"
            ) from error

    def _on_connect(
        self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _: Any
    ) -> None:
        kind = _NotUnderstood if reason == "Unsupported protocol version" else DomactError
        refusal = f"refused the login ({reason}); check the user name and password"
        self.failure = kind(f"the broker at {self._broker} {refusal}")
        self._connected = not reason.is_failure
        self._answered.set()

    def _on_disconnect(
        self, _client: Client, _data: Any, flags: Any, reason: ReasonCode, _: Any
    ) -> None:
        if not self._answered.is_set():
            cure = "check the port, and mqtt:// against mqtts://"
            self.failure = _NotUnderstood(f"the broker at {self._broker} hung up; {cure}")
        elif self._connected:
            said = flags.is_disconnect_packet_from_server and reason.is_failure
            why = f" ({reason}); see its log" if said else ""
            self.failure = DomactError(f"lost the broker at {self._broker}{why}; trying again")
        self._answered.set()
        self.lost.set()

    def _on_publish(
        self, _client: Client, _data: Any, mid: int, reason: ReasonCode, _: Any
    ) -> None:
        if reason.is_failure:
            self._refusals[mid] = reason
        else:
            self._refusals.pop(mid, None)  # these numbers are used again

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        if echo := self._echoes.get((message.topic, message.payload.decode(errors="replace"))):
            echo.set()
        elif not message.retain:  # an old command must not fire again at every reconnection
            self.on_message(message)


def acknowledged(sent: MQTTMessageInfo) -> bool:
    return sent.rc == 0 and sent.is_published()
