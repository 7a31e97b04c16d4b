"""Messages to the broker, through outages."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

from paho.mqtt.client import MQTTMessage, MQTTMessageInfo

from domact_edge.core.errors import DomactError
from domact_edge.events.broker import Broker
from domact_edge.events.connection import ANSWER_LIMIT_S, Connection
from domact_edge.events.messages import Message, Outlet

RETRY_S = (1, 2, 4, 8, 15)
STEADY_S = 2  # a connection that lasts this long starts the retries afresh
WAITING_EVENTS = 10_000  # while the broker is away; beyond it the oldest go
CLOSING_LIMIT_S = 1.5

Queued = tuple[float, Message]
"""Since when, on the monotonic clock."""

log = logging.getLogger(__name__)


class MqttOutlet(Outlet):
    """An event is kept until the broker has acknowledged it. While the broker is away, retained
    topics keep their latest value, and the rest is dropped.
    """

    def __init__(self, broker: Broker, prefix: str, birth_topic: str | None = None) -> None:
        """Home Assistant says on `birth_topic` that it has started, and needs all again."""
        self._broker, self._prefix, self._birth_topic = broker, prefix, birth_topic
        self.on_command: Callable[[str, bytes], None] = lambda _command, _payload: None
        self.problem = f"connecting to the broker at {broker}"
        self._lock = threading.RLock()
        self._connection: Connection | None = None
        self._retained: dict[str, Message] = {}
        self._waiting: deque[Queued] = deque(maxlen=WAITING_EVENTS)
        self._in_flight: deque[tuple[Queued, MQTTMessageInfo]] = deque(maxlen=WAITING_EVENTS)
        self._keeper: threading.Thread | None = None
        self._closed = threading.Event()
        self._closing_limit_s = CLOSING_LIMIT_S

    def connect_now(self) -> None:
        """For a replay, which would be over before a late broker came."""
        self._closing_limit_s = ANSWER_LIMIT_S
        self._start(self._connect())

    @property
    def delivered(self) -> bool:
        with self._lock:
            while self._in_flight and _acknowledged(self._in_flight[0][1]):
                self._in_flight.popleft()
            return not (self._waiting or self._in_flight)

    def publish(self, message: Message) -> None:
        if self._keeper is None:
            self._start(None)
        with self._lock:
            if message.retained:
                self._retained[message.topic] = message
            if message.kind == "event":
                self._waiting.append((time.monotonic(), message))
                self._send_events()
            elif self._connection:
                self._connection.send(message)

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            connection, self._connection = self._connection, None
        if connection:
            connection.finish(self._closing_limit_s)

    def _start(self, connection: Connection | None) -> None:
        self._keeper = threading.Thread(target=self._keep_connected, args=[connection], daemon=True)
        self._keeper.start()

    def _keep_connected(self, connection: Connection | None) -> None:
        failures = 0
        while not self._closed.is_set():
            try:
                connection, since_s = connection or self._connect(), time.monotonic()
                connection.wait_until_lost()
                self._drop()
                failures *= time.monotonic() - since_s < STEADY_S
            except DomactError as error:
                self._report(str(error))
            self._closed.wait(RETRY_S[min(failures, len(RETRY_S) - 1)])
            connection, failures = None, failures + 1

    def _connect(self) -> Connection:
        connection = Connection(self._broker, will_topic=self._prefix + "status")
        with self._lock:
            if not self._closed.is_set():
                log.info("publishing to %s under %s", self._broker, self._prefix)
                self._connection, self.problem = connection, None
                for topic in filter(None, (f"{self._prefix}set/+", self._birth_topic)):
                    connection.subscribe(topic, self._on_message)
                self._resend_retained()
                self._send_events()
        return connection

    def _drop(self) -> None:
        with self._lock:
            unsure = [queued for queued, sent in self._in_flight if not _acknowledged(sent)]
            self._waiting = deque([*unsure, *self._waiting], WAITING_EVENTS)
            self._in_flight.clear()
            self._connection = None
        self._report(f"lost the broker at {self._broker}; trying again")

    def _send_events(self) -> None:
        while self._connection and not self.delivered and self._waiting:
            queued_s, event = queued = self._waiting.popleft()
            assert isinstance(event.payload, dict)
            age_s = round(event.payload["age_s"] + time.monotonic() - queued_s, 1)
            sent = self._connection.send(Message(event.topic, {**event.payload, "age_s": age_s}))
            self._in_flight.append((queued, sent))

    def _resend_retained(self) -> None:
        with self._lock:
            for message in self._retained.values():
                if self._connection:
                    self._connection.send(message)

    def _on_message(self, message: MQTTMessage) -> None:
        if message.retain:  # an old command must not fire again at every reconnection
            return
        if message.topic != self._birth_topic:
            self.on_command(message.topic.rpartition("/")[2], bytes(message.payload))
        elif message.payload == b"online":
            self._resend_retained()

    def _report(self, problem: str) -> None:
        """Once, however often it is retried."""
        if problem != self.problem and not self._closed.is_set():
            log.warning("%s", problem)
        self.problem = problem


def _acknowledged(sent: MQTTMessageInfo) -> bool:
    return sent.rc == 0 and sent.is_published()
