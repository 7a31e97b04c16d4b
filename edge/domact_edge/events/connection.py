"""One connection to the broker. It is never reopened: paho would resend old events out of order."""

import secrets
import ssl
import threading
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from domact_edge.core.errors import DomactError
from domact_edge.events.broker import Broker
from domact_edge.events.messages import Message

KEEPALIVE_S = 30
ANSWER_LIMIT_S = 10.0


class Connection:
    def __init__(self, broker: Broker, will_topic: str | None = None) -> None:
        """Waits until the broker has accepted it, or raises an error that says why not."""
        self._broker = broker
        self._answered, self._lost = threading.Event(), threading.Event()
        self._problem: str | None = f"the broker at {broker} does not answer; check the address"
        self._last_sent: MQTTMessageInfo | None = None
        client = self._client = Client(
            CallbackAPIVersion.VERSION2,
            f"domact-{secrets.token_hex(8)}",
            reconnect_on_failure=False,
        )
        client.max_inflight_messages_set(0)  # a limit would let windows overtake events
        if will_topic:
            client.will_set(will_topic, "offline", qos=1, retain=True)
        if broker.user:
            client.username_pw_set(broker.user, broker.password)
        if broker.tls:
            client.tls_set_context(broker.tls)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        self._reach()
        client.loop_start()
        if not self._answered.wait(ANSWER_LIMIT_S) or self._problem:
            problem = self._problem
            self._end()
            raise DomactError(problem)

    def subscribe(self, topic: str, take: Callable[[MQTTMessage], None]) -> None:
        self._client.message_callback_add(topic, lambda _client, _data, message: take(message))
        self._client.subscribe(topic)

    def send(self, message: Message) -> MQTTMessageInfo:
        qos = 1 if message.kind in ("event", "status") else 0
        self._last_sent = self._client.publish(message.topic, message.text, qos, message.retained)
        return self._last_sent

    def wait_until_lost(self) -> None:
        self._lost.wait()
        self._end()

    def finish(self, limit_s: float = ANSWER_LIMIT_S) -> bool:
        """Whether all got through. If not, it is left to drop, and the broker sends the will."""
        if (last := self._last_sent) is not None:
            try:
                last.wait_for_publish(limit_s)
                if not last.is_published():
                    return False
            except RuntimeError:  # the connection was lost first
                return False
        self._end()
        return True

    def _end(self) -> None:
        self._client.disconnect()
        try:
            self._client.loop_stop()
        except AttributeError:  # paho forgets its thread when that ends, even while we join it
            return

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
        self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any
    ) -> None:
        refusal = f"refused the login ({reason}); check the user name and password"
        self._problem = f"the broker at {self._broker} {refusal}" if reason.is_failure else None
        self._answered.set()

    def _on_disconnect(self, *_: object) -> None:
        if not self._answered.is_set():
            cure = "check the port, and mqtt:// against mqtts://"
            self._problem = f"the broker at {self._broker} hung up; {cure}"
        self._answered.set()
        self._lost.set()
