"""Messages to the broker, through outages."""

import logging
import ssl
import sys
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from domact_edge.errors import DomactError
from domact_edge.events.broker import Broker
from domact_edge.events.messages import Message

KEEPALIVE_S = 30
LONGEST_RETRY_S = 15
WAITING_EVENTS = 10_000  # while the broker is away; beyond it the oldest go
CLOSING_LIMIT_S = 1.5
REPLAY_LIMIT_S = 10.0

log = logging.getLogger(__name__)


class MqttOutlet:
    """While the broker is away, events wait in order, retained topics keep their latest value,
    and the rest is dropped.
    """

    def __init__(self, broker: Broker, prefix: str, birth_topic: str | None = None) -> None:
        """Home Assistant says on `birth_topic` that it has started, and needs all again."""
        self._broker, self._prefix, self._birth_topic = broker, prefix, birth_topic
        self.on_command: Callable[[str, bytes], None] = lambda _command, _payload: None
        self._lock = threading.RLock()
        self._connected = False
        self._answered = threading.Event()
        self._retained: dict[str, Message] = {}
        self._waiting: deque[tuple[float, Message]] = deque(maxlen=WAITING_EVENTS)
        self._last_sent: MQTTMessageInfo | None = None
        self._started = self._replaying = False
        self.problem = f"the broker at {broker} does not answer; check the address"
        client = self._client = Client(
            CallbackAPIVersion.VERSION2, f"domact-{uuid.uuid4().hex[:16]}"
        )
        client.will_set(prefix + "status", "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, LONGEST_RETRY_S)
        client.max_inflight_messages_set(0)  # a limit would let windows overtake events
        if broker.user:
            client.username_pw_set(broker.user, broker.password)
        if broker.tls:
            client.tls_set_context(broker.tls)
        client.on_connect = self._on_connect
        client.on_message = self._on_message
        client.on_connect_fail = self._on_connect_fail
        client.on_disconnect = self._on_disconnect

    def connect_now(self) -> None:
        """For a replay, which would be over before a late broker came."""
        self._replaying = True
        self._start()
        if not (self._answered.wait(REPLAY_LIMIT_S) and self._connected):
            raise DomactError(self.problem)

    def _start(self) -> None:
        self._started = True
        self._client.connect_async(self._broker.host, self._broker.port, KEEPALIVE_S)
        self._client.loop_start()

    def publish(self, message: Message) -> None:
        if not self._started:
            self._start()
        with self._lock:
            if message.retained:
                self._retained[message.topic] = message
            if self._connected:
                self._send(message)
            elif message.kind == "event":
                self._waiting.append((time.monotonic(), message))

    def close(self) -> None:
        with self._lock:
            last, self._connected = self._connected and self._last_sent, False
        if last and last.rc == 0:
            last.wait_for_publish(REPLAY_LIMIT_S if self._replaying else CLOSING_LIMIT_S)
            if last.is_published():  # else the dropped connection makes the broker send the will
                self._client.disconnect()
                self._client.loop_stop()

    def _send(self, message: Message) -> None:
        qos = 1 if message.kind in ("event", "status") else 0
        self._last_sent = self._client.publish(message.topic, message.text, qos, message.retained)

    def _on_connect(
        self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any
    ) -> None:
        if reason.is_failure:
            self._report(
                f"the broker at {self._broker} refused the login ({reason}); "
                "check the user name and password"
            )
            return
        log.info("publishing to %s under %s", self._broker, self._prefix)
        with self._lock:
            self._connected, self.problem = True, ""
            self._client.subscribe(f"{self._prefix}set/+")
            if self._birth_topic:
                self._client.subscribe(self._birth_topic)
            self._resend_retained()
            while self._waiting:
                queued_s, event = self._waiting.popleft()
                assert isinstance(event.payload, dict)
                age_s = round(event.payload["age_s"] + time.monotonic() - queued_s, 1)
                self._send(Message(event.topic, {**event.payload, "age_s": age_s}))
        self._answered.set()

    def _resend_retained(self) -> None:
        with self._lock:
            for message in self._retained.values() if self._connected else ():
                self._send(message)

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        if message.retain:  # an old command must not fire again at every reconnection
            return
        if message.topic != self._birth_topic:
            self.on_command(message.topic.rpartition("/")[2], bytes(message.payload))
        elif message.payload == b"online":
            self._resend_retained()

    def _on_connect_fail(self, _client: Client, _data: Any) -> None:
        error = sys.exc_info()[1]  # paho calls this from its `except`, and passes no cause
        if isinstance(error, ssl.SSLCertVerificationError):
            self._report(
                f"cannot trust the broker at {self._broker}: {error.verify_message}; use the name "
                "on its certificate, and give a private authority with --mqtt-ca"
            )
        else:
            cause = getattr(error, "strerror", None) or error
            self._report(
                f"cannot reach the broker at {self._broker}: {cause}; start it, or check --mqtt"
            )

    def _on_disconnect(
        self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any
    ) -> None:
        with self._lock:
            was_connected, self._connected = self._connected, False
        if was_connected:
            self._report(f"lost the broker at {self._broker}; trying again")
        elif reason.is_failure and not self._answered.is_set():
            self._report(
                f"the broker at {self._broker} hung up; check the port, and mqtt:// against mqtts://"
            )

    def _report(self, problem: str) -> None:
        """Once, however often it is retried. A replay that cannot start says it as its error."""
        if problem != self.problem and (self._answered.is_set() or not self._replaying):
            log.warning("%s", problem)
        self.problem = problem
        self._answered.set()
